package budget

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"sync"
	"text/template"

	"github.com/BurntSushi/toml"
	"github.com/Masterminds/sprig/v3"
	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// Outward reports whether a function of Sprig reaches outside the template. None of those is offered.
func Outward(name string) bool {
	return name == "env" || name == "expandenv" || name == "getHostByName"
}

// Function returns a function of Sprig, of Helm's formats or of Go's printing, or nil.
func Function(name string) any { return functions()[name] }

// Function is the package's, but with merges that the meter watches.
func (m *Meter) Function(name string) any {
	if merges(name) {
		return m.merger(name)
	}
	return Function(name)
}

// functions is a constant table. Helm does not export its own, so a test holds these to its results.
var functions = sync.OnceValue(func() map[string]any {
	all := sprig.GenericFuncMap()
	maps.DeleteFunc(all, func(name string, _ any) bool { return Outward(name) })
	fromYAML := func(text []byte, into any) error { return yaml.Unmarshal(text, into) }
	maps.Copy(all, map[string]any{
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
		"toYaml": ToYAML, "toYamlPretty": toPrettyYAML, "toToml": toTOML,
		"fromYaml": parseMap(fromYAML), "fromJson": parseMap(json.Unmarshal), "fromToml": parseMap(toml.Unmarshal),
		"fromYamlArray": parseList(fromYAML), "fromJsonArray": parseList(json.Unmarshal),
	})
	return all
})

// ToYAML is the toYaml of templates: no final newline, and nothing on failure.
func ToYAML(value any) string {
	text, err := yaml.Marshal(value)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(string(text), "\n")
}

func toPrettyYAML(value any) string {
	var text strings.Builder
	encoder := yamlv3.NewEncoder(&text)
	encoder.SetIndent(2)
	if encoder.Encode(value) != nil {
		return ""
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func toTOML(value any) string {
	text, err := toml.Marshal(value)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func parseMap(unmarshal func([]byte, any) error) func(string) map[string]any {
	return func(text string) map[string]any {
		parsed := map[string]any{}
		if err := unmarshal([]byte(text), &parsed); err != nil {
			parsed["Error"] = err.Error()
		}
		return parsed
	}
}

func parseList(unmarshal func([]byte, any) error) func(string) []any {
	return func(text string) []any {
		parsed := []any{}
		if err := unmarshal([]byte(text), &parsed); err != nil {
			return []any{err.Error()}
		}
		return parsed
	}
}
