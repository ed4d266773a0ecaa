// Package budget bounds the memory and the work of template functions, in charts, in
// Davit's own templates and in scripts. A goroutine can be neither capped nor stopped, so
// each call is estimated before it is made, and paid for after.
package budget

import (
	"context"
	"reflect"

	"github.com/davit-dev/davit/internal/fault"
)

// Reason marks input past a stated limit.
const Reason = "LimitExceeded"

// MaxItems bounds the items of one value or YAML text, as each takes far more memory than text.
const MaxItems = 500_000

// Limits are those of one render. All but Steps and Nesting are in bytes.
type Limits struct {
	Steps int
	// Value and Nesting bound what is printed, given to a function or returned by one.
	Value, Nesting int
	// Allocated bounds the sum of all that is made, as nothing tells which of it is still held.
	Allocated int
	// Work bounds what functions go through.
	Work int
}

// Meter counts what one render uses. Its first error ends the render, and is repeated.
type Meter struct {
	ctx    context.Context
	limits Limits

	steps           int
	allocated, work float64
	err             error
}

// NewMeter returns a meter that also ends with ctx.
func NewMeter(ctx context.Context, limits Limits) *Meter { return &Meter{ctx: ctx, limits: limits} }

// Exceededf returns the error for input past a limit.
func Exceededf(format string, args ...any) error { return fault.Invalidf(Reason, format, args...) }

// Err returns why the render was ended, free of what a template engine wraps around it.
func (m *Meter) Err() error { return m.err }

// Stop ends the render, unless err is nil. It returns Err.
func (m *Meter) Stop(err error) error {
	if m.err == nil {
		m.err = err
	}
	return m.err
}

// Step counts one step.
func (m *Meter) Step() error {
	if m.steps++; m.steps > m.limits.Steps {
		return m.Stop(Exceededf("the template did not end within %d steps", m.limits.Steps))
	}
	return m.Stop(m.ctx.Err())
}

// Spend pays for memory.
func (m *Meter) Spend(bytes int) error {
	if m.allocated += float64(max(bytes, 0)); m.allocated > float64(m.limits.Allocated) {
		return m.Stop(Exceededf("the template makes over %d MiB of text and values in all", m.limits.Allocated>>20))
	}
	return m.err
}

func (m *Meter) labor(name string, bytes float64) error {
	if m.work += bytes; m.work > float64(m.limits.Work) {
		return m.Stop(Exceededf("the template does too much work (stopped in %s)", name))
	}
	return m.Stop(m.ctx.Err())
}

// Check refuses a value that is too large to go through. The error says that it is in where.
func (m *Meter) Check(where string, value any) error {
	s := m.scale()
	s.add(value, 0, 0)
	if err := m.judge(where, &s); err != nil {
		return err
	}
	return m.labor(where, float64(s.bytes))
}

// Copy is Check for a value that is also paid for, as it is new or is about to be printed.
func (m *Meter) Copy(where string, value any) error { return m.pay(where, value, m.scale()) }

// Encode is Copy for a value that is about to be written as YAML.
func (m *Meter) Encode(where string, value any) error {
	s := m.scale()
	s.escaped = true
	return m.pay(where, value, s)
}

func (m *Meter) pay(where string, value any, s scale) error {
	s.add(value, 0, 0)
	if err := m.judge(where, &s); err != nil {
		return err
	}
	return m.Spend(s.memory())
}

// Hold pays for a new text, or for a new container of values that existed before.
func (m *Meter) Hold(value any) error { return m.Spend(shell(value)) }

// Call calls a template function within the limits. Its variadic operands are listed one by one.
func (m *Meter) Call(name string, function reflect.Value, operands []reflect.Value) ([]reflect.Value, error) {
	kind := KindOf(name)
	if kind == Accessor {
		return function.Call(operands), m.err
	}
	args := make([]any, len(operands))
	for i, operand := range operands {
		args[i] = operand.Interface()
	}
	if err := m.Admit(name, args); err != nil {
		return nil, err
	}
	results := function.Call(operands)
	switch {
	case kind == Scanner, merges(name): // A merge pays as it goes.
		return results, m.err
	case kind == Builder:
		return results, m.Spend(Built(name, len(args)))
	case kind == Sharer:
		return results, m.Hold(results[0].Interface())
	default:
		return results, m.Copy(name, results[0].Interface())
	}
}

// Admit refuses a call before it is made, if it would be too large or too slow.
func (m *Meter) Admit(name string, args []any) error {
	kind, s := KindOf(name), m.scale()
	s.escaped, s.keyed = encodes(name), name == "toToml"
	shares := kind == Builder || kind == Sharer
	for i, arg := range args {
		if shares && !prints(name, i) {
			s.addShell(arg)
		} else {
			s.add(arg, 0, 0)
		}
	}
	if err := m.judge(name, &s); err != nil {
		return err
	}
	c := call{name: name, args: args, read: s}
	if err := m.Stop(c.checkSyntax()); err != nil {
		return err
	}
	need := c.estimate()
	if need.bytes > float64(m.limits.Value) || need.items > MaxItems {
		return m.tooLarge(name)
	}
	if err := m.labor(name, float64(s.bytes)+need.work); err != nil {
		return err
	}
	return m.Spend(int(need.hidden))
}

func (m *Meter) scale() scale { return scale{maxBytes: m.limits.Value, maxDepth: m.limits.Nesting} }

func (m *Meter) judge(where string, s *scale) error {
	switch {
	case s.tooDeep:
		return m.tooDeep(where)
	case s.full():
		return m.tooLarge(where)
	}
	return m.err
}

func (m *Meter) tooDeep(where string) error {
	return m.Stop(Exceededf("a value in %s contains itself or nests deeper than %d levels", where, m.limits.Nesting))
}

func (m *Meter) tooLarge(where string) error {
	return m.Stop(Exceededf("a value in %s is over %d MiB or %d items", where, m.limits.Value>>20, MaxItems))
}
