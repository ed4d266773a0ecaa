package labeling

import (
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/davit-dev/davit/api/v1alpha1"
)

// The positions in marks.
const (
	restore = iota
	order
	category
)

const (
	yes = "true"
	no  = "false"
)

// marks holds a value for each of the three keys; "" is none.
type marks [3]string

func keys() marks {
	return marks{restore: v1alpha1.LabelRestore, order: v1alpha1.LabelRestoreOrder, category: v1alpha1.LabelCategory}
}

// FormatOrder returns the label value for a restore order.
func FormatOrder(order int) string { return fmt.Sprintf("%02d", order) }

func parseOrder(text string) (int, bool) {
	n, err := strconv.ParseUint(text, 10, 8)
	return int(n), err == nil && n <= v1alpha1.MaxRestoreOrder
}

// parseMarks reads labels or annotations. It drops an invalid value, and says so without quoting it.
func parseMarks(values map[string]string, what string) (m marks, problem string) {
	for i, key := range keys() {
		value, found := values[key]
		if !found {
			continue
		}
		var want string
		switch n, isOrder := parseOrder(value); {
		case i == restore && value != yes && value != no:
			want = `"true" or "false"`
		case i == order && !isOrder:
			want = "a number from 0 to 99"
		case i == order:
			m[i] = FormatOrder(n)
		case len(validation.IsValidLabelValue(value)) > 0:
			want = "a valid label value"
		default:
			m[i] = value
		}
		if want != "" && problem == "" {
			problem = fmt.Sprintf("the %s %s is ignored: it must be %s", what, key, want)
		}
	}
	return m, problem
}

// over returns m, with its gaps filled from below.
func (m marks) over(below marks) marks {
	for i := range m {
		if m[i] == "" {
			m[i] = below[i]
		}
	}
	return m
}

func (m marks) labels() map[string]string {
	labels := map[string]string{}
	for i, key := range keys() {
		if m[i] != "" {
			labels[key] = m[i]
		}
	}
	return labels
}
