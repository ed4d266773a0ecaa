package fleet_test

import (
	"context"
	"fmt"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

// statusOf judges an object as Davit and kubectl users do.
func statusOf(ctx context.Context, obj client.Object) func() (string, error) {
	return func() (string, error) {
		live := &unstructured.Unstructured{}
		live.SetGroupVersionKind(Must(server.Client.GroupVersionKindFor(obj)))
		if err := server.Client.Get(ctx, client.ObjectKeyFromObject(obj), live); err != nil {
			return "", err
		}
		result, err := status.Compute(live)
		if err != nil {
			return "", err
		}
		return string(result.Status), nil
	}
}

var _ = Describe("The kubelet stand-in", func() {
	const (
		pods = "{selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}"
		job  = "{template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}"
	)
	var kubelet *fleet.Kubelet
	BeforeEach(func() {
		kubelet = server.StartKubelet()
		DeferCleanup(kubelet.Stop)
	})
	create := func(ctx context.Context, apiVersion, kind, spec string) *unstructured.Unstructured {
		obj := &unstructured.Unstructured{}
		manifest := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {generateName: w-, namespace: default}, spec: %s}", apiVersion, kind, spec)
		Expect(yaml.Unmarshal([]byte(manifest), obj)).To(Succeed())
		Expect(server.Client.Create(ctx, obj)).To(Succeed())
		return obj
	}

	DescribeTable("makes a workload ready, and unready while it is held", func(ctx SpecContext, apiVersion, kind, spec string) {
		obj := create(ctx, apiVersion, kind, spec)
		Eventually(statusOf(ctx, obj)).Should(Equal("Current"))
		release := kubelet.Hold(fleet.Workload{Kind: kind, Name: obj.GetName()})
		Eventually(statusOf(ctx, obj)).Should(Equal("InProgress"))
		release()
		Eventually(statusOf(ctx, obj)).Should(Equal("Current"))
	},
		Entry(nil, "apps/v1", "Deployment", pods),
		Entry(nil, "apps/v1", "DaemonSet", pods),
		Entry(nil, "apps/v1", "StatefulSet", pods),
		Entry(nil, "v1", "Pod", "{containers: [{name: c, image: i}]}"),
		Entry(nil, "v1", "PersistentVolumeClaim", "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"),
	)

	It("completes a Job once it is released", func(ctx SpecContext) {
		release := kubelet.Hold(fleet.Workload{Kind: "Job"})
		obj := create(ctx, "batch/v1", "Job", job)
		jobStatus := func() (any, error) { err := refresh(ctx, obj)(); return obj.Object["status"], err }
		Eventually(jobStatus).Should(HaveKey("active"))
		release()
		Eventually(jobStatus).Should(HaveKey("completionTime"))
	})

	DescribeTable("fails a workload", func(ctx SpecContext, apiVersion, kind, spec string) {
		kubelet.Fail(fleet.Workload{Kind: kind})
		Eventually(statusOf(ctx, create(ctx, apiVersion, kind, spec))).Should(Equal("Failed"))
	},
		Entry(nil, "apps/v1", "Deployment", pods),
		Entry(nil, "batch/v1", "Job", job),
	)
})
