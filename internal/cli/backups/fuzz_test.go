package backups

import (
	"testing"

	. "github.com/onsi/gomega"
)

func FuzzExport(f *testing.F) {
	f.Add([]byte("apiVersion: " + exportAPIVersion + "\nkind: " + exportKind + "\nexportedAt: 2030-01-01T00:00:00Z\narchives: [{cluster: {name: a}, secret: {cloud: YQ==}}]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if export, err := ParseExport(data); err == nil {
			NewWithT(t).Expect(export.APIVersion).To(Equal(exportAPIVersion))
		} else {
			NewWithT(t).Expect(export).To(BeZero())
		}
	})
}
