package budget

import (
	"fmt"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"
)

// FuzzEstimate holds the estimates that read a format or a pattern to what the functions really return.
func FuzzEstimate(f *testing.F) {
	f.Add("%-8s|%[1]*d %.30v %%", "text", "x")
	f.Add("(a{1,3})|b*", "aab", "<$1${0}>")
	f.Fuzz(func(t *testing.T, pattern, text, other string) {
		const limit = 1 << 20
		admits := func(name string, args ...any) bool {
			return NewMeter(t.Context(), Limits{Value: limit, Nesting: 10, Allocated: limit, Work: 1 << 26}).Admit(name, args) == nil
		}
		// What is not estimated is at most a multiple of the operands.
		most := limit + 32*len(pattern+text+other)
		if list := []any{text, 1}; admits("printf", pattern, 9999, list, other) {
			NewWithT(t).Expect(len(fmt.Sprintf(pattern, 9999, list, other))).To(BeNumerically("<=", most))
		}
		if expression, err := regexp.Compile(pattern); err == nil && admits("regexReplaceAll", pattern, text, other) {
			NewWithT(t).Expect(len(expression.ReplaceAllString(text, other))).To(BeNumerically("<=", most))
		}
	})
}
