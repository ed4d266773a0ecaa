package scene

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/davit-dev/davit/api/v1alpha1"
)

// Profile is a ClusterProfile or a Profile of a scene.
type Profile struct {
	v1alpha1.ProfileID

	scene *Scene
}

// Profile creates the ClusterProfile s.Name(name), which selects the scene's clusters.
func (s *Scene) Profile(ctx context.Context, name string, opts ...Option) *Profile {
	GinkgoHelper()
	return s.create(ctx, v1alpha1.ProfileID{Kind: v1alpha1.KindClusterProfile, Name: s.Name(name)}, opts)
}

// TenantProfile creates the Profile s.Name(name) in the scene's namespace.
func (s *Scene) TenantProfile(ctx context.Context, name string, opts ...Option) *Profile {
	GinkgoHelper()
	return s.create(ctx, v1alpha1.ProfileID{Kind: v1alpha1.KindProfile, Namespace: s.Namespace, Name: s.Name(name)}, opts)
}

func (s *Scene) create(ctx context.Context, id v1alpha1.ProfileID, opts []Option) *Profile {
	GinkgoHelper()
	p := &Profile{ProfileID: id, scene: s}
	obj := p.object()
	obj.GetSpec().ClusterSelector = &metav1.LabelSelector{MatchLabels: map[string]string{sceneLabel: s.Namespace}}
	for _, opt := range opts {
		opt(obj.GetSpec())
	}
	Expect(s.Management.Client.Create(ctx, obj)).To(Succeed())
	s.profiles = append(s.profiles, p)
	return p
}

func (p *Profile) object() v1alpha1.AnyProfile {
	obj := v1alpha1.NewProfile(p.Kind)
	obj.SetNamespace(p.Namespace)
	obj.SetName(p.Name)
	return obj
}

// Get polls the profile. It gives nil once the profile is gone.
func (p *Profile) Get() (v1alpha1.AnyProfile, error) {
	return get(p.scene.Management, p.Namespace, p.Name, p.object())
}

// On polls the profile's summary on a cluster. It gives nil if there is none. After an Edit,
// the summary shows the old spec for a moment: wait first for something that the edit changes.
func (p *Profile) On(c *Cluster) func() (*v1alpha1.ClusterSummary, error) {
	return func() (*v1alpha1.ClusterSummary, error) {
		return get(p.scene.Management, c.Namespace, v1alpha1.SummaryName(p.ProfileID, c.ID()), &v1alpha1.ClusterSummary{})
	}
}

// Edit changes the profile's spec.
func (p *Profile) Edit(ctx context.Context, opts ...Option) {
	GinkgoHelper()
	Expect(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		obj := p.object()
		if err := p.scene.Management.Client.Get(ctx, client.ObjectKeyFromObject(obj), obj); err != nil {
			return err
		}
		for _, opt := range opts {
			opt(obj.GetSpec())
		}
		return p.scene.Management.Client.Update(ctx, obj)
	})).To(Succeed())
}

// Delete deletes the profile and does not wait.
func (p *Profile) Delete(ctx context.Context) {
	GinkgoHelper()
	Expect(p.scene.Management.Client.Delete(ctx, p.object())).To(Succeed())
}
