package scene

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"helm.sh/helm/v3/pkg/action"
	"k8s.io/cli-runtime/pkg/genericclioptions"
)

// Helm returns the SDK as the helm command sets it up for the cluster's Target.
func (c *Cluster) Helm() *action.Configuration {
	GinkgoHelper()
	flags := genericclioptions.NewConfigFlags(false)
	flags.KubeConfig, flags.Namespace, flags.CacheDir = &c.Server.KubeconfigPath, &c.Target, new(GinkgoT().TempDir())
	config := &action.Configuration{}
	Expect(config.Init(flags, c.Target, "secret", GinkgoWriter.Printf)).To(Succeed())
	return config
}
