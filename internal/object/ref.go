// Package object holds what every part of Davit needs to know about a
// Kubernetes object: its identity, its text form and whether it holds data.
package object

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Ref names an object. It is stored in records.
type Ref struct {
	Group     string `json:"group,omitempty"`
	Version   string `json:"version"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// RefOf returns the reference to obj.
func RefOf(obj *unstructured.Unstructured) Ref {
	gvk := obj.GroupVersionKind()
	return Ref{Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind, Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// RefsOf returns the references to objs, in order.
func RefsOf(objs []*unstructured.Unstructured) []Ref {
	refs := make([]Ref, len(objs))
	for i, obj := range objs {
		refs[i] = RefOf(obj)
	}
	return refs
}

// GVK returns the object's group, version and kind.
func (r Ref) GVK() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: r.Group, Version: r.Version, Kind: r.Kind}
}

// Key returns the object's namespace and name.
func (r Ref) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: r.Namespace, Name: r.Name}
}

// Identity drops the version: one object is the same under every API version.
func (r Ref) Identity() Ref {
	r.Version = ""
	return r
}

// Empty returns an object that holds only the reference, to read into or delete.
func (r Ref) Empty() *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(r.GVK())
	obj.SetNamespace(r.Namespace)
	obj.SetName(r.Name)
	return obj
}

// String gives "Kind namespace/name". A Ref with no name stands for a list.
func (r Ref) String() string {
	name := r.Name
	if name == "" {
		name = "*"
	}
	if r.Namespace == "" {
		return r.Kind + " " + name
	}
	return r.Kind + " " + r.Namespace + "/" + name
}

// IsCRD reports whether the object is a CustomResourceDefinition.
func (r Ref) IsCRD() bool {
	return r.Group == "apiextensions.k8s.io" && r.Kind == "CustomResourceDefinition"
}

// Defines reports whether obj is the CRD of ref's kind.
func Defines(obj *unstructured.Unstructured, ref Ref) bool {
	group, _, _ := unstructured.NestedString(obj.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(obj.Object, "spec", "names", "kind")
	return RefOf(obj).IsCRD() && group == ref.Group && kind == ref.Kind
}

// IsContainer reports whether deleting the object deletes others too.
func (r Ref) IsContainer() bool { return r.IsNamespace() || r.IsCRD() }

// Contains reports whether obj is a Namespace or a CRD whose deletion would take ref along.
func Contains(obj *unstructured.Unstructured, ref Ref) bool {
	return RefOf(obj).IsNamespace() && obj.GetName() == ref.Namespace || Defines(obj, ref)
}

// IsNamespace reports whether the object is a Namespace.
func (r Ref) IsNamespace() bool { return r.Group == "" && r.Kind == "Namespace" }

// IsSecret reports whether the object is a Secret.
func (r Ref) IsSecret() bool { return r.Group == "" && r.Kind == "Secret" }
