package fleet_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	. "github.com/davit-dev/davit/test/scene"
)

func configMap(namespace, name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}

func refresh(ctx context.Context, obj client.Object) func() error {
	return func() error { return server.Client.Get(ctx, client.ObjectKeyFromObject(obj), obj) }
}

var _ = Describe("A server", func() {
	It("finishes deleting a namespace once its objects are gone", func(ctx SpecContext) {
		ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Must(server.NewNamespace(ctx, "doomed"))}}
		held := configMap(ns.Name, "held")
		held.Finalizers = []string{"example.com/hold"}
		Expect(server.Client.Create(ctx, held)).To(Succeed())

		Expect(server.Client.Delete(ctx, ns)).To(Succeed())
		Eventually(func() (*metav1.Time, error) { err := refresh(ctx, held)(); return held.DeletionTimestamp, err }).ShouldNot(BeNil())
		Expect(refresh(ctx, ns)()).To(Succeed())

		held.Finalizers = nil
		Expect(server.Client.Update(ctx, held)).To(Succeed())
		Eventually(refresh(ctx, ns)).Should(Satisfy(apierrors.IsNotFound))
	})

	It("keeps its address and data over a restart", func(ctx SpecContext) {
		Expect(server.Apply(ctx, "{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, namespace: default}}")).To(Succeed())
		Expect(server.Stop()).To(Succeed())
		Expect(refresh(ctx, configMap("default", "kept"))()).NotTo(Succeed())
		Expect(server.Start()).To(Succeed())
		Eventually(refresh(ctx, configMap("default", "kept"))).Should(Succeed())
	})
})
