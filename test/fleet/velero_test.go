package fleet_test

import (
	"encoding/json"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	. "github.com/davit-dev/davit/test/scene"
)

var _ = Describe("Velero", func() {
	It("runs when its Deployment appears, backs up to S3 and restarts on a new template", func(ctx SpecContext) {
		s3 := Must(f.StartS3(ctx, "backups"))
		DeferCleanup(s3.Stop)
		kubelet := Must(server.StartKubeletWithVelero(ctx))
		DeferCleanup(kubelet.Stop)
		phase := func(kind, name string) func() (string, error) {
			return func() (string, error) {
				obj := &unstructured.Unstructured{Object: map[string]any{
					"apiVersion": "velero.io/v1", "kind": kind, "metadata": map[string]any{"namespace": "velero", "name": name},
				}}
				err := refresh(ctx, obj)()
				phase, _, _ := unstructured.NestedString(obj.Object, "status", "phase")
				return phase, err
			}
		}

		Expect(server.InstallVelero(ctx, "velero")).To(Succeed())
		Expect(server.Apply(ctx, fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: s3, namespace: velero}
stringData: {cloud: %q}
---
apiVersion: velero.io/v1
kind: BackupStorageLocation
metadata: {name: default, namespace: velero}
spec: {provider: aws, objectStorage: {bucket: backups}, credential: {name: s3, key: cloud}, config: %s}
`, s3.Credentials(), Must(json.Marshal(s3.LocationConfig()))))).To(Succeed())
		Eventually(phase("BackupStorageLocation", "default")).Should(Equal("Available"), kubelet.VeleroLog)

		Expect(server.Apply(ctx, `
apiVersion: velero.io/v1
kind: Backup
metadata: {name: first, namespace: velero}
spec: {storageLocation: default, includedNamespaces: [default]}
`)).To(Succeed())
		Eventually(phase("Backup", "first")).Should(Equal("Completed"), kubelet.VeleroLog)
		Expect(s3.Keys("backups")).To(ContainElement("backups/first/first.tar.gz"))

		Expect(server.InstallVelero(ctx, "velero", "--log-level=warning")).To(Succeed())
		deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "velero", Name: "velero"}}
		Eventually(statusOf(ctx, deployment)).Should(Equal("Current"))
		Expect(kubelet.VeleroStarts()).To(Equal(2))
	})
})
