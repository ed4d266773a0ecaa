package integration_test

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

// failWith matches a summary that failed with a message that holds all the parts.
func failWith(parts ...string) types.GomegaMatcher {
	return And(HavePhase(v1alpha1.PhaseFailed), Mention(parts...))
}

// haveValue matches the data of a ConfigMapDoc.
func haveValue(value string) types.GomegaMatcher { return HaveKeyWithValue("value", value) }

// configMapIn is a ConfigMapDoc that needs no template.
func configMapIn(namespace, name, value string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\n  namespace: %q\ndata:\n  value: %q\n", name, namespace, value)
}

// putFiles writes files, byte for byte, to a ConfigMap of the scene.
func putFiles(ctx context.Context, name string, files map[string][]byte) {
	GinkgoHelper()
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: name}, BinaryData: files}
	Expect(client.IgnoreAlreadyExists(s.Management.Client.Create(ctx, configMap.DeepCopy()))).To(Succeed())
	Expect(s.Management.Client.Update(ctx, configMap)).To(Succeed())
}

// putKustomization writes a Kustomize archive, given as names and contents in turn, to a ConfigMap.
func putKustomization(ctx context.Context, name string, pairs ...string) {
	GinkgoHelper()
	files := map[string][]byte{}
	for i := 0; i < len(pairs); i += 2 {
		files[pairs[i]] = []byte(pairs[i+1])
	}
	putFiles(ctx, name, map[string][]byte{"kustomize.tar.gz": fleet.TarGz(files)})
}

// localConfigMap polls the data of a ConfigMap in the scene's namespace of the management cluster.
func localConfigMap(name string) func() (map[string]string, error) {
	return (&Cluster{Server: s.Management, Target: s.Namespace}).ConfigMap(name)
}

// onlyGroup narrows a profile's selector to the clusters in a group.
func onlyGroup(group string) Option {
	return func(spec *v1alpha1.ProfileSpec) { spec.ClusterSelector.MatchLabels["group"] = group }
}

// inGroup puts a cluster in a group.
func inGroup(group string) func(*fleet.Cluster) {
	return func(c *fleet.Cluster) { c.Labels["group"] = group }
}
