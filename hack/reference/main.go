// Command reference writes the profile reference from the ClusterProfile CRD.
package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

const introduction = `<!-- Generated from api/v1alpha1 by "make generate". Do not edit. -->

# Profile reference

The fields of ClusterProfile and Profile (davit.dev/v1alpha1), which are the same. A duration is a string such as
"90s" or "1h30m". [Moving from Sveltos](sveltos.md) lists the fields that behave differently there.
`

type schema = apiextensionsv1.JSONSchemaProps

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "reference:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 2 {
		return errors.New("usage: reference CRD_FILE PAGE_FILE")
	}
	text, err := os.ReadFile(args[0])
	if err != nil {
		return err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(text, &crd); err != nil {
		return err
	}
	if len(crd.Spec.Versions) != 1 || crd.Spec.Versions[0].Schema == nil {
		return fmt.Errorf("%s must have one version, with a schema", args[0])
	}
	var p page
	root := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	p.link("spec", root.Properties["spec"])
	// The four lists of checks share one section, under the best-known name.
	p.typeOf("spec.validateHealths", root.Properties["spec"].Properties["validateHealths"])
	p.link("status", root.Properties["status"])
	return os.WriteFile(args[1], []byte(p.render()), 0o644)
}

// page has one section for each distinct kind of object, under the first path that leads to it.
type page struct{ sections []section }

type section struct {
	path   string
	object schema
}

// link returns a link to the section of an object, adding the section if it is new.
func (p *page) link(path string, object schema) string {
	i := slices.IndexFunc(p.sections, func(s section) bool { return reflect.DeepEqual(s.object.Properties, object.Properties) })
	if i < 0 {
		i, p.sections = len(p.sections), append(p.sections, section{path, object})
	}
	return "[object](#" + strings.ToLower(strings.ReplaceAll(p.sections[i].path, ".", "")) + ")"
}

func (p *page) render() string {
	rendered := map[string]string{}
	// Rendering a section adds those of its fields.
	for i := 0; i < len(p.sections); i++ {
		var text strings.Builder
		s := p.sections[i]
		fmt.Fprintf(&text, "\n## %s\n\n| Field | Type | Default | Description |\n|---|---|---|---|\n", s.path)
		for _, name := range slices.Sorted(maps.Keys(s.object.Properties)) {
			field := s.object.Properties[name]
			fmt.Fprintf(&text, "| `%s` | %s | %s | %s |\n",
				name, p.typeOf(s.path+"."+name, field), defaultOf(field, slices.Contains(s.object.Required, name)), describe(name, field))
		}
		for j, rule := range s.object.XValidations {
			if j == 0 {
				text.WriteString("\nRefused when the profile is applied, with these messages:\n\n")
			}
			fmt.Fprintf(&text, "- %s\n", rule.Message)
		}
		rendered[s.path] = text.String()
	}
	parts := []string{introduction}
	for _, path := range slices.Sorted(maps.Keys(rendered)) {
		parts = append(parts, rendered[path])
	}
	return strings.Join(parts, "")
}

func (p *page) typeOf(path string, field schema) string {
	switch {
	case len(field.Enum) > 0:
		var values []string
		for _, value := range field.Enum {
			values = append(values, code(value))
		}
		return strings.Join(values, ", ")
	case field.XIntOrString:
		return "integer or string"
	case field.Items != nil:
		return "list of " + p.typeOf(path, *field.Items.Schema)
	case field.AdditionalProperties != nil:
		return "map of " + p.typeOf(path, *field.AdditionalProperties.Schema)
	case len(field.Properties) > 0:
		return p.link(path, field)
	}
	return field.Type
}

func defaultOf(field schema, required bool) string {
	switch {
	case field.Default != nil:
		return code(*field.Default)
	case required:
		return "required"
	}
	return ""
}

func code(value apiextensionsv1.JSON) string { return "`" + strings.Trim(string(value.Raw), `"`) + "`" }

// describe returns a field's comment on one line, with the name as users spell it, and its limits.
func describe(name string, field schema) string {
	words := strings.Fields(field.Description)
	if len(words) > 0 && strings.EqualFold(words[0], name) {
		words[0] = "`" + name + "`"
	}
	if field.Minimum != nil {
		words = append(words, fmt.Sprintf("At least %.0f.", *field.Minimum))
	}
	if field.Maximum != nil {
		words = append(words, fmt.Sprintf("At most %.0f.", *field.Maximum))
	}
	if field.MaxItems != nil {
		words = append(words, fmt.Sprintf("At most %d entries.", *field.MaxItems))
	}
	return strings.NewReplacer("|", `\|`, "<", "&lt;", "*", `\*`).Replace(strings.Join(words, " "))
}
