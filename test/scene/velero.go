package scene

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/davit-dev/davit/internal/backup"
	"github.com/davit-dev/davit/internal/backup/velero"
)

// Velero is one Velero server on a cluster.
type Velero struct {
	velero.Client
	cluster *Cluster
}

// Velero returns the server of a namespace, which need not run yet.
func (c *Cluster) Velero(namespace string) Velero {
	return Velero{velero.Client{Reader: c.Server.Client, Writer: c.Server.Client, Namespace: namespace}, c}
}

// Deployment names the server's Deployment.
func (v Velero) Deployment() *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: v.Namespace, Name: "velero"}}
}

// SetCredential writes the key cloud of the Secret s3, and has the server stopped when the spec ends.
func (v Velero) SetCredential(ctx context.Context, credential string) {
	GinkgoHelper()
	server := v.cluster.Server
	Expect(server.EnsureNamespace(ctx, v.Namespace)).To(Succeed())
	Expect(server.Apply(ctx, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: s3, namespace: %s}, stringData: {cloud: %q}}`, v.Namespace, credential))).To(Succeed())
	DeferCleanup(func(ctx SpecContext) error { return client.IgnoreNotFound(server.Client.Delete(ctx, v.Deployment())) })
}

// HurrySync waits until Velero has synced n locations. It restarts Velero,
// which syncs at start-up, rather than wait for the next minute.
func (v Velero) HurrySync(ctx context.Context, n int) {
	GinkgoHelper()
	having := func(match func(*velero.Location) bool) func() ([]*velero.Location, error) {
		return func() ([]*velero.Location, error) {
			locations, err := velero.List[velero.Location](ctx, v.Client, nil)
			return slices.DeleteFunc(locations, func(l *velero.Location) bool { return !match(l) }), err
		}
	}
	Eventually(having(func(l *velero.Location) bool { return l.Status.Phase == velero.Available })).Should(HaveLen(n))
	synced := having((*velero.Location).Synced)
	if len(Must(synced())) < n {
		v.cluster.Kubelet.RestartVelero(v.Namespace)
	}
	Eventually(synced).Should(HaveLen(n))
}

// Backups lists those of the cluster's scope that Velero knows.
func (v Velero) Backups(ctx context.Context) []*velero.Backup {
	GinkgoHelper()
	return Must(velero.List[velero.Backup](ctx, v.Client, backup.Labels(v.cluster.ID(), backup.ForBackup)))
}
