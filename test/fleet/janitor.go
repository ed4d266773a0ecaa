package fleet

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var errNotEmpty = errors.New("the namespace is not empty yet")

// finishNamespaces stands in for the namespace controller: it empties a deleted namespace,
// waits for the finalizers of what was in it, and lets it go.
func (s *Server) finishNamespaces(ctx context.Context) {
	// Nothing new enters a deleted namespace, so a retry looks only at the kinds that were left.
	left := map[string][]schema.GroupVersionKind{}
	deleted := func(obj runtime.Object) bool {
		ns, ok := obj.(*corev1.Namespace)
		return ok && ns.DeletionTimestamp != nil
	}
	newLoop().run(ctx, s, &corev1.NamespaceList{}, deleted, func(ctx context.Context, key client.ObjectKey) (err error) {
		ns := &corev1.Namespace{}
		if err := s.Client.Get(ctx, key, ns); err != nil || !deleted(ns) || len(ns.Spec.Finalizers) == 0 {
			return client.IgnoreNotFound(err)
		}
		kinds, seen := left[ns.Name]
		if !seen {
			if kinds, err = s.namespacedKinds(); err != nil {
				return err
			}
		}
		left[ns.Name] = slices.DeleteFunc(kinds, func(kind schema.GroupVersionKind) bool { return s.empty(ctx, ns.Name, kind) })
		if len(left[ns.Name]) > 0 {
			return errNotEmpty
		}
		delete(left, ns.Name)
		ns.Spec.Finalizers = nil
		_, err = s.Clientset.CoreV1().Namespaces().Finalize(ctx, ns, metav1.UpdateOptions{})
		return client.IgnoreNotFound(err)
	})
}

func (s *Server) namespacedKinds() ([]schema.GroupVersionKind, error) {
	lists, err := s.Clientset.Discovery().ServerPreferredNamespacedResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	var kinds []schema.GroupVersionKind
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists) {
		for i := range list.APIResources {
			kinds = append(kinds, schema.FromAPIVersionAndKind(list.GroupVersion, list.APIResources[i].Kind))
		}
	}
	return kinds, nil
}

// empty deletes a namespace's objects of one kind, and reports whether there were none.
func (s *Server) empty(ctx context.Context, namespace string, kind schema.GroupVersionKind) bool {
	objects, err := s.listMetadata(ctx, kind, client.InNamespace(namespace))
	if err != nil {
		return apierrors.IsNotFound(err)
	}
	for i := range objects {
		if objects[i].DeletionTimestamp == nil {
			_ = s.Client.Delete(ctx, &objects[i], client.GracePeriodSeconds(0)) // The next round sees what stayed.
		}
	}
	return len(objects) == 0
}

func (s *Server) listMetadata(ctx context.Context, kind schema.GroupVersionKind, opts ...client.ListOption) ([]metav1.PartialObjectMetadata, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	err := s.Client.List(ctx, list, opts...)
	for i := range list.Items {
		list.Items[i].SetGroupVersionKind(kind)
	}
	return list.Items, err
}
