package render

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/davit-dev/davit/internal/render/budget"
)

// rootName is the name under which every template is parsed, so that equal texts share a cache entry.
const rootName = "text"

// Template is a parsed template. It is immutable and shared.
type Template struct {
	trees     map[string]*parse.Tree
	functions map[string]bool
	paths     [][]string
	wholeRoot bool
}

// Env is what a template runs against.
type Env struct {
	// Data is the root object. Templates may change what is in it.
	Data map[string]any
	// Functions are offered beside the base functions.
	Functions template.FuncMap
	// Still replaces random, key-generating and time functions by ones that give fixed results.
	Still bool
}

// Output is the result of a template.
type Output struct {
	Text string
	// Volatile says that a random, key-generating or time function was called.
	Volatile bool
}

// IsTemplate reports whether text holds an action. Other text renders to itself.
func IsTemplate(text string) bool { return strings.Contains(text, "{{") }

// Parse returns the template for text.
func (c *Cache) Parse(text string) (*Template, error) {
	if cached, found := c.templates.get(text); found {
		return cached, nil
	}
	actions := strings.Count(text, "{{")
	if len(text) > MaxTextBytes || actions > MaxActions {
		return nil, budget.Exceededf("a template may have %d MiB and %d actions", MaxTextBytes>>20, MaxActions)
	}
	t := &Template{trees: map[string]*parse.Tree{}, functions: map[string]bool{}}
	tree := parse.New(rootName)
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(strings.TrimPrefix(text, "\ufeff"), "", "", t.trees); err != nil {
		return nil, err
	}
	if err := t.prepare(); err != nil {
		return nil, err
	}
	const bytesPerAction = 600
	c.templates.put(text, t, len(text)+actions*bytesPerAction)
	return t, nil
}

// Calls reports whether the template mentions one of the functions.
func (t *Template) Calls(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return t.functions[name] })
}

// Reads returns the paths below the root variable that the template may read.
// An empty path stands for the whole variable; no paths mean that it is unused.
func (t *Template) Reads(variable string) [][]string {
	if t.wholeRoot {
		return [][]string{nil}
	}
	var below [][]string
	for _, path := range t.paths {
		if path[0] == variable {
			below = append(below, path[1:])
		}
	}
	return below
}

// Execute runs the template on the caller's goroutine, until ctx or a limit ends it.
func (t *Template) Execute(ctx context.Context, env Env) (Output, error) {
	r := &run{env: env, meter: newMeter(ctx)}
	// An earlier template may have changed the data.
	if err := r.meter.Check(inTemplate, env.Data); err != nil {
		return Output{}, err
	}
	functions := make(template.FuncMap, len(t.functions))
	for _, name := range slices.Sorted(maps.Keys(t.functions)) {
		if isBuiltin(name) {
			continue
		}
		function, err := r.bind(name)
		if err != nil {
			return Output{}, err
		}
		functions[name] = function
	}
	// Binding only the functions in use is far cheaper than cloning a template that has them all.
	root := template.New(rootName).Option("missingkey=error").Funcs(functions)
	for name, tree := range t.trees {
		if _, err := root.AddParseTree(name, tree); err != nil {
			return Output{}, fmt.Errorf("template %q: %w", name, err)
		}
	}
	if err := r.meter.Stop(root.Execute(r, env.Data)); err != nil {
		return Output{}, err
	}
	return Output{Text: r.out.String(), Volatile: r.volatile}, nil
}
