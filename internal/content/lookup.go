package content

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/davit-dev/davit/internal/object"
	"github.com/davit-dev/davit/internal/render/budget"
)

// MaxLookups bounds the different lookups of one unit.
const MaxLookups = 1000

// lookups are the questions of one unit. Each is asked once, so that all its
// templates, and both of its renderings, get the same answer.
type lookups struct {
	made    []Lookup
	answers map[object.Ref]map[string]any
}

// lookup is the template function, with the arguments and results of Helm's.
func (s *scope) lookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	version, err := schema.ParseGroupVersion(apiVersion)
	if err != nil || version.Version == "" || kind == "" {
		return nil, invalidf("lookup needs a valid apiVersion and kind")
	}
	ref := object.Ref{Group: version.Group, Version: version.Version, Kind: kind, Namespace: namespace, Name: name}
	answer, asked := s.lookups.answers[ref]
	if !asked {
		if answer, err = s.ask(ref); err != nil {
			return nil, err
		}
	}
	s.sawSecret = s.sawSecret || ref.IsSecret()
	return runtime.DeepCopyJSON(answer), nil
}

func (s *scope) ask(ref object.Ref) (map[string]any, error) {
	if len(s.lookups.made) == MaxLookups {
		return nil, budget.Exceededf("over %d different lookups", MaxLookups)
	}
	if s.Workload == nil {
		return nil, unreadable(ref, errors.New("no connection to the cluster"))
	}
	read := s.lookupOne
	if ref.Name == "" {
		read = s.lookupAll
	}
	answer, found, err := read(ref)
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		answer, found = map[string]any{}, false
	} else if err != nil {
		return nil, unreadable(ref, err)
	}
	if s.lookups.answers == nil {
		s.lookups.answers = map[object.Ref]map[string]any{}
	}
	s.lookups.answers[ref] = answer
	s.lookups.made = append(s.lookups.made, Lookup{Ref: ref, Found: found})
	return answer, nil
}

func (s *scope) lookupOne(ref object.Ref) (answer map[string]any, found bool, err error) {
	obj := ref.Empty()
	if err := s.Workload.Get(s.ctx, ref.Key(), obj); err != nil {
		return nil, false, err
	}
	obj.SetManagedFields(nil)
	return obj.Object, true, nil
}

// lookupAll leaves out the list's resourceVersion, which changes with every write to the cluster.
func (s *scope) lookupAll(ref object.Ref) (answer map[string]any, found bool, err error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(ref.GVK().GroupVersion().WithKind(ref.Kind + "List"))
	if err := s.Workload.List(s.ctx, list, client.InNamespace(ref.Namespace)); err != nil {
		return nil, false, err
	}
	items := make([]any, len(list.Items))
	for i := range list.Items {
		list.Items[i].SetManagedFields(nil)
		items[i] = list.Items[i].Object
	}
	return map[string]any{"apiVersion": list.GetAPIVersion(), "kind": list.GetKind(), "items": items}, len(items) > 0, nil
}
