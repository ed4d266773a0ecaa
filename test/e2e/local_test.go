package e2e_test

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

// startLocal runs real API servers, Velero and S3 as processes of this machine.
func startLocal(ctx context.Context, charts []fleet.Chart) world {
	f := Must(fleet.Start(ctx))
	DeferCleanup(f.Stop)
	servers := Must(f.StartServers(ctx, "management", "shop", "spare"))
	repository, s3 := fleet.NewRepository(), Must(f.StartS3(ctx, "backups"))
	DeferCleanup(repository.Close)
	repository.Publish(charts...)
	workload := func(server *fleet.Server) cluster {
		kubelet := Must(server.StartKubeletWithVelero(ctx))
		Expect(server.InstallVelero(ctx, "velero")).To(Succeed())
		return cluster{kubeconfig: server.KubeconfigPath, restartVelero: func() { kubelet.RestartVelero("velero") }}
	}
	local := world{
		management: cluster{kubeconfig: servers[0].KubeconfigPath}, shop: workload(servers[1]), spare: workload(servers[2]),
		davit: Must(f.Build(ctx, "davit")), kubectl: filepath.Join(Must(fleet.Assets(ctx)), "kubectl"),
		repository: repository.URL, bucket: s3.LocationConfig(), credential: s3.Credentials(), metrics: Must(fleet.FreeAddress(ctx)),
	}
	run(local.management.kubeconfig, "", local.kubectl, "apply", "-k", "config/default").ok()
	run(local.management.kubeconfig, "", local.kubectl, "wait", "--for=condition=Established", "--timeout=3m", "crd", "--all").ok()

	managers := runDeployment(ctx, f, servers[0], local.metrics)
	local.stopLeader = func(string) { Expect(managers[0].Stop()).To(Succeed()) }
	local.managerLog = func() string { return managers[0].Log() + managers[1].Log() }
	return local
}

// runDeployment stands in for the Pods of the shipped Deployment: two managers with its arguments and its
// ServiceAccount, which stop when it is scaled to zero. The first is the leader.
func runDeployment(ctx context.Context, f *fleet.Fleet, server *fleet.Server, metrics string) []*fleet.Manager {
	key, deployment := client.ObjectKey{Namespace: "davit-system", Name: "davit-manager"}, &appsv1.Deployment{}
	Expect(server.Client.Get(ctx, key, deployment)).To(Succeed())
	pod := deployment.Spec.Template.Spec
	identity := Must(server.ServiceAccountConfig(ctx, key.Namespace, pod.ServiceAccountName))
	// The shipped addresses are a Pod's, and would listen on every interface.
	args := slices.DeleteFunc(slices.Clone(pod.Containers[0].Args), func(arg string) bool { return Must(filepath.Match("--*-bind-address=*", arg)) })
	leader := Must(f.StartManager(ctx, identity, append(slices.Clone(args), "--metrics-bind-address="+metrics)...))
	Eventually(func() ([]byte, error) {
		return server.Clientset.CoordinationV1().RESTClient().Get().Namespace(key.Namespace).Resource("leases").Name("davit").DoRaw(ctx)
	}).Should(ContainSubstring("holderIdentity"), leader.Log)
	managers := []*fleet.Manager{leader, Must(f.StartManager(ctx, identity, args...))}

	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	var done sync.WaitGroup
	DeferCleanup(func() { stop(); done.Wait() })
	done.Go(func() {
		defer GinkgoRecover()
		scaledDown := wait.PollUntilContextCancel(watching, 500*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			err := server.Client.Get(ctx, key, deployment)
			return apierrors.IsNotFound(err) || err == nil && *deployment.Spec.Replicas == 0, nil
		})
		if scaledDown == nil {
			for _, manager := range managers {
				Expect(manager.Stop()).To(Succeed())
			}
		}
	})
	return managers
}
