package managedcluster

import (
	"encoding/base64"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
)

func FuzzTokenLife(f *testing.F) {
	f.Add([]byte(`{"iat":1700000000,"exp":1700003600}`))
	const kubeconfig = `{clusters: [{name: c, cluster: {server: "https://cluster.test"}}], users: [{name: u, user: {token: h.%s.s}}], contexts: [{name: x, context: {cluster: c, user: u}}], current-context: x}`
	f.Fuzz(func(t *testing.T, claims []byte) {
		life := lifeOf(fmt.Appendf(nil, kubeconfig, base64.RawURLEncoding.EncodeToString(claims)))
		NewWithT(t).Expect(life.expires.UTC().Year()).To(BeNumerically("<=", 9999), "a status must be able to hold it")
	})
}
