package labeling

import (
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/internal/backup"
	"github.com/davit-dev/davit/internal/digest"
)

// managerPrefix holds the version of how the name is made.
const managerPrefix = "davit-labeler-v1-"

// manager is the field manager that owns the labels of one cluster's Labeler, and nothing else.
// Its name holds the API server too, since a restore brings field managers along: labels from
// another API server have no Labeler here, and those of a neighbour on this one do.
type manager struct {
	name string
	// local starts the names of all Labelers on this API server.
	local string
}

func managerOf(server types.UID, cluster v1alpha1.ClusterID) manager {
	local := managerPrefix + digest.Of(server)[:16] + "-"
	return manager{name: local + backup.Owner(cluster), local: local}
}

// ownership says who set an object's restore labels. A label can be both ours and another's.
type ownership struct {
	// ours includes the labels of the managers in restored, which came from another API server.
	ours     marks
	restored []string
	foreign  [3]bool
	// given are the foreign labels that are not just another Labeler's.
	given [3]bool
}

func (m manager) ownershipOf(object *metav1.ObjectMeta) (o ownership) {
	var present, owned [3]bool
	for i, key := range keys() {
		_, present[i] = object.Labels[key]
	}
	if present == [3]bool{} {
		return o
	}
	for _, entry := range object.ManagedFields {
		labeler := strings.HasPrefix(entry.Manager, managerPrefix) && entry.Operation == metav1.ManagedFieldsOperationApply
		restored := labeler && !strings.HasPrefix(entry.Manager, m.local)
		if restored {
			o.restored = append(o.restored, entry.Manager)
		}
		labels := labelsOwnedBy(entry)
		for i, key := range keys() {
			if _, owns := labels["f:"+key]; !owns || !present[i] {
				continue
			}
			if owned[i] = true; restored || labeler && entry.Manager == m.name {
				o.ours[i] = object.Labels[key]
			} else {
				o.foreign[i], o.given[i] = true, o.given[i] || !labeler
			}
		}
	}
	for i := range present {
		if present[i] && !owned[i] {
			o.foreign[i], o.given[i] = true, true
		}
	}
	return o
}

func labelsOwnedBy(entry metav1.ManagedFieldsEntry) map[string]struct{} {
	var fields struct {
		Metadata struct {
			Labels map[string]struct{} `json:"f:labels"`
		} `json:"f:metadata"`
	}
	if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
		return nil
	}
	return fields.Metadata.Labels
}
