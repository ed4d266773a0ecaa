package budget

import (
	"reflect"
	"runtime"
	"strings"

	"dario.cat/mergo"
)

// StackIsDeep warns of a stack overflow, which cannot be recovered.
func StackIsDeep() bool {
	const maxFrames = 10_000
	return runtime.Callers(maxFrames, make([]uintptr, 1)) > 0
}

// merger returns the named function of Sprig's merge family. Its operands may contain
// themselves, so they cannot be weighed; only what the merge would enter is.
func (m *Meter) merger(name string) func(map[string]any, ...map[string]any) (any, error) {
	return func(destination map[string]any, sources ...map[string]any) (any, error) {
		options := []func(*mergo.Config){mergo.WithTransformers(&mergeWatch{meter: m})}
		if strings.HasSuffix(name, "Overwrite") {
			options = append(options, mergo.WithOverride)
		}
		for _, source := range sources {
			if err := m.rehearse(destination, source, 0); err != nil {
				return nil, err
			}
			err := mergo.Merge(&destination, source, options...)
			if err != nil && (m.err != nil || strings.HasPrefix(name, "must")) {
				return nil, err
			} else if err != nil {
				return "", nil // As in Sprig.
			}
		}
		return destination, nil
	}
}

// rehearse pays for the entries that a merge would add.
func (m *Meter) rehearse(destination, source map[string]any, depth int) error {
	if depth > m.limits.Nesting {
		return m.tooDeep("merge")
	}
	added := 0
	for key, value := range source {
		present, found := destination[key]
		if !found {
			added++
		} else if into, from := asDict(present), asDict(value); into != nil && from != nil {
			if err := m.rehearse(into, from, depth+1); err != nil {
				return err
			}
		}
	}
	if err := m.labor("merge", float64(mapBytes+entryBytes*len(source))); err != nil {
		return err
	}
	return m.Spend(entryBytes * added)
}

// asDict also knows named types, such as that of a chart's values.
func asDict(value any) map[string]any {
	dict, plain := value.(map[string]any)
	if v, want := reflect.ValueOf(value), reflect.TypeOf(dict); !plain && v.Kind() == reflect.Map && v.CanConvert(want) {
		return v.Convert(want).Interface().(map[string]any)
	}
	return dict
}

// mergeWatch is asked about each dict that a merge enters, and interferes only to
// end it. A merge can make a cycle that no rehearsal saw, and then follow it.
type mergeWatch struct {
	meter   *Meter
	entered int
}

// Transformer implements mergo.Transformers.
func (w *mergeWatch) Transformer(reflect.Type) func(_, _ reflect.Value) error {
	const checkEvery = 1000
	err := w.meter.labor("merge", mapBytes)
	if w.entered++; w.entered%checkEvery == 0 && StackIsDeep() {
		err = w.meter.tooDeep("merge")
	}
	if err == nil {
		return nil
	}
	return func(_, _ reflect.Value) error { return err }
}
