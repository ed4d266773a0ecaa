package render

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/davit-dev/davit/internal/fault"
	"github.com/davit-dev/davit/internal/render/budget"
)

// inTemplate is where a value is, if it is no function's.
const inTemplate = "the template"

func newMeter(ctx context.Context) *budget.Meter {
	return budget.NewMeter(ctx, budget.Limits{
		Steps: MaxSteps, Value: MaxTextBytes, Nesting: MaxNesting, Allocated: MaxAllocatedBytes, Work: MaxWork,
	})
}

// ToYAML is toYaml for a function of an Env, on data that templates may have changed.
func ToYAML(ctx context.Context, value any) (string, error) {
	if err := newMeter(ctx).Encode(inTemplate, value); err != nil {
		return "", err
	}
	return budget.ToYAML(value), nil
}

// run is one execution of a template.
type run struct {
	env   Env
	meter *budget.Meter

	out      strings.Builder
	depth    int
	volatile bool
}

// Write takes the template's output and its marks.
func (r *run) Write(text []byte) (int, error) {
	if err := r.meter.Step(); err != nil || len(text) == 0 {
		return 0, err
	}
	switch &text[0] {
	case &markTurn[0]:
	case &markLeave[0]:
		r.depth--
	case &markEnter[0]:
		if r.depth++; r.depth > MaxNesting {
			return 0, r.meter.Stop(budget.Exceededf("templates call each other deeper than %d levels", MaxNesting))
		}
	default:
		if r.out.Len()+len(text) > MaxTextBytes {
			return 0, r.meter.Stop(budget.Exceededf("the template's output is over %d MiB", MaxTextBytes>>20))
		}
		r.out.Write(text)
	}
	return len(text), nil
}

// bind returns the named function, wrapped so that each call is paid for.
func (r *run) bind(name string) (any, error) {
	if name == boundedName {
		return r.bounded, nil
	}
	function := r.find(name)
	switch {
	case budget.Outward(name):
		return nil, invalidf("function %q is not available: templates cannot read the manager's environment or DNS", name)
	case function == nil:
		return nil, fmt.Errorf("function %q is not defined here", name)
	}
	inner := reflect.ValueOf(function)
	return reflect.MakeFunc(inner.Type(), func(args []reflect.Value) []reflect.Value {
		results, err := r.call(name, inner, spread(inner.Type(), args))
		if err != nil {
			// Most functions have no error result. text/template turns a panic in one into an error.
			panic(r.meter.Stop(err))
		}
		return results
	}).Interface(), nil
}

func (r *run) find(name string) any {
	if still, found := stillFunctions()[name]; found && r.env.Still {
		return still
	}
	if function, found := r.env.Functions[name]; found {
		return function
	}
	if function := ownFunction(name); function != nil {
		return function
	}
	return r.meter.Function(name)
}

// spread lists the variadic arguments one by one.
func spread(signature reflect.Type, args []reflect.Value) []reflect.Value {
	if !signature.IsVariadic() {
		return args
	}
	last := len(args) - 1
	all := args[:last:last]
	for _, arg := range args[last].Seq2() {
		all = append(all, arg)
	}
	return all
}

func (r *run) call(name string, function reflect.Value, args []reflect.Value) ([]reflect.Value, error) {
	if err := r.meter.Step(); err != nil {
		return nil, err
	}
	r.volatile = r.volatile || isVolatile(name, args)
	results, err := r.meter.Call(name, function, args)
	if err != nil {
		return nil, err
	}
	if err, failed := results[len(results)-1].Interface().(error); failed {
		if _, classified := errors.AsType[*fault.Error](err); classified {
			return nil, err
		}
		return results, nil
	}
	// Printing is not checked, so no value may be too large for it.
	if kind := budget.KindOf(name); kind == budget.Builder || kind == budget.Sharer {
		return results, r.meter.Check(name, results[0].Interface())
	}
	return results, nil
}

// bounded passes on a value that may have grown outside any function.
func (r *run) bounded(value any) (any, error) {
	if _, isText := value.(string); isText {
		return value, r.meter.Copy(inTemplate, value)
	}
	return value, r.meter.Check(inTemplate, value)
}
