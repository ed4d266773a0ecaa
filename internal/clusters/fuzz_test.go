package clusters

import (
	"testing"

	. "github.com/onsi/gomega"
)

// FuzzKubeconfig connects to nothing.
func FuzzKubeconfig(f *testing.F) {
	f.Add([]byte(`{clusters: [{name: c, cluster: {server: "https://cluster.test"}}], users: [{name: u, user: {token: t}}], contexts: [{name: x, context: {cluster: c, user: u}}], current-context: x}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		config, err := ParseKubeconfig(data, false)
		if err != nil {
			return
		}
		g := NewWithT(t)
		g.Expect(config.ExecProvider).To(BeNil())
		g.Expect(config.AuthProvider).To(BeNil())
		g.Expect(config.BearerTokenFile + config.CAFile + config.CertFile + config.KeyFile).To(BeEmpty())
		if renewed, err := KubeconfigWithToken(data, "renewed"); err == nil {
			g.Expect(KubeconfigToken(renewed)).To(Equal("renewed"))
		}
	})
}
