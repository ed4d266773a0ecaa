package fleet_test

import (
	"context"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

var _ = Describe("A proxy", func() {
	var (
		proxy      *fleet.Proxy
		namespace  string
		configMaps corev1client.ConfigMapInterface
	)
	BeforeEach(func(ctx SpecContext) {
		proxy = server.NewProxy()
		DeferCleanup(proxy.Close)
		namespace = Must(server.NewNamespace(ctx, "proxy"))
		config := Must(clientcmd.RESTConfigFromKubeConfig(proxy.Kubeconfig()))
		configMaps = Must(kubernetes.NewForConfig(config)).CoreV1().ConfigMaps(namespace)
	})
	create := func(ctx context.Context, name string) error {
		_, err := configMaps.Create(ctx, configMap(namespace, name), metav1.CreateOptions{})
		return err
	}
	createLater := func(ctx context.Context, name string) <-chan error {
		result := make(chan error, 1)
		go func() { result <- create(ctx, name) }()
		return result
	}

	It("counts requests and open watches", func(ctx SpecContext) {
		watch := Must(configMaps.Watch(ctx, metav1.ListOptions{ResourceVersion: "0"}))
		Expect(create(ctx, "a")).To(Succeed())
		Eventually(watch.ResultChan()).Should(Receive())
		Must(configMaps.Create(ctx, configMap(namespace, "b"), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}))
		Must(configMaps.List(ctx, metav1.ListOptions{}))

		Expect(proxy.Counts()).To(Equal(fleet.Counts{Reads: 1, Writes: 1, DryRuns: 1, Watches: 1}))
		Expect(proxy.OpenConnections()).To(Equal(1))
		Expect(proxy.OpenWatches()).To(Equal(1))
		watch.Stop()
		Eventually(proxy.OpenWatches).Should(BeZero())
	})

	It("refuses only the chosen requests", func(ctx SpecContext) {
		proxy.Inject(fleet.Match{Resource: "configmaps", Writes: true}, fleet.Refuse(http.StatusForbidden).Skip(1).Times(1))
		Expect(create(ctx, "a")).To(Succeed())
		Expect(create(ctx, "b")).To(Satisfy(apierrors.IsForbidden))
		Expect(create(ctx, "b")).To(Succeed())
	})

	It("loses a reply after the write took effect", func(ctx SpecContext) {
		proxy.Inject(fleet.Match{}, fleet.LoseReply())
		Expect(create(ctx, "a")).NotTo(Succeed())
		Expect(refresh(ctx, configMap(namespace, "a"))()).To(Succeed())
	})

	It("holds a request until the rule is lifted", func(ctx SpecContext) {
		rule := proxy.Inject(fleet.Match{}, fleet.Stall())
		result := createLater(ctx, "a")
		Eventually(rule.Hits).Should(Equal(1))
		Expect(refresh(ctx, configMap(namespace, "a"))()).To(Satisfy(apierrors.IsNotFound))
		rule.Lift()
		Eventually(result).Should(Receive(Succeed()))
	})

	It("accepts connections and never answers, until it is healed", func(ctx SpecContext) {
		proxy.Blackhole()
		result := createLater(ctx, "a")
		Eventually(proxy.OpenConnections).Should(Equal(1))
		Expect(result).NotTo(Receive())
		proxy.Heal()
		Eventually(result).Should(Receive(HaveOccurred()))
		Expect(create(ctx, "a")).To(Succeed())
	})

	It("passes on the caller's identity and impersonation", func(ctx SpecContext) {
		account := proxy.Route(Must(server.ServiceAccountConfig(ctx, namespace, "nobody")))
		_, err := Must(kubernetes.NewForConfig(account)).CoreV1().Secrets(namespace).List(ctx, metav1.ListOptions{})
		Expect(err).To(MatchError(ContainSubstring(":nobody")))

		impersonating := proxy.Route(server.Config)
		impersonating.Impersonate.UserName = "guest"
		_, err = Must(kubernetes.NewForConfig(impersonating)).CoreV1().Secrets(namespace).List(ctx, metav1.ListOptions{})
		Expect(err).To(MatchError(ContainSubstring(`"guest"`)))
	})
})
