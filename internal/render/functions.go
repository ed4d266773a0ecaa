package render

import (
	"maps"
	"slices"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/internal/fault"
)

// isBuiltin knows the functions of text/template that make no new data, and so need no wrapper.
func isBuiltin(name string) bool {
	return slices.Contains([]string{"and", "or", "not", "call", "index", "len", "eq", "ne", "lt", "le", "gt", "ge"}, name)
}

// ownFunction returns a function in which templates differ from charts, or nil.
func ownFunction(name string) any {
	switch name {
	case "keys":
		return sortedKeys
	case "values":
		return sortedValues
	case "required":
		return required
	}
	return nil
}

// required passes value on, or makes the template wait. The empty map is lookup's "not there".
func required(message string, value any) (any, error) {
	object, isMap := value.(map[string]any)
	if value == nil || value == "" || isMap && len(object) == 0 {
		return nil, fault.Waitf(v1alpha1.ReasonValueRequired, "%s", message)
	}
	return value, nil
}

func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := make([]any, 0, len(dict))
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}
