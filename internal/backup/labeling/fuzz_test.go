package labeling

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation"
)

func FuzzMarks(f *testing.F) {
	f.Add("true", "7", "certificates")
	f.Fuzz(func(t *testing.T, restoreText, orderText, categoryText string) {
		g, key := NewWithT(t), keys()
		m, problem := parseMarks(map[string]string{key[restore]: restoreText, key[order]: orderText, key[category]: categoryText}, "label")
		g.Expect(m[restore]).To(BeElementOf("", yes, no))
		g.Expect(m[order]).To(MatchRegexp(`^(\d\d)?$`))
		g.Expect(validation.IsValidLabelValue(m[category])).To(BeEmpty())
		if m[restore] == "" || m[order] == "" || m[category] != categoryText {
			g.Expect(problem).NotTo(BeEmpty())
		}
	})
}
