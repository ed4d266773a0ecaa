package backup

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/davit-dev/davit/internal/backup/velero"
)

func FuzzPlan(f *testing.F) {
	f.Add(EncodePlan([]int{30, 0, 99}))
	f.Fuzz(func(t *testing.T, text string) {
		var b velero.Backup
		b.Annotations = map[string]string{AnnotationPlan: text}
		plan, err := PlanOf(&b)
		if err != nil {
			return
		}
		for _, order := range plan.Orders {
			NewWithT(t).Expect(order).To(And(BeNumerically(">=", 0), BeNumerically("<=", 99)))
		}
	})
}
