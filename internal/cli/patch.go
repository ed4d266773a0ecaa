package cli

import (
	"context"
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// annotate patches, since that is all that an approver may do.
func (e *env) annotate(ctx context.Context, obj client.Object, values map[string]string) error {
	patch, err := json.Marshal(map[string]map[string]map[string]string{"metadata": {"annotations": values}})
	if err != nil {
		return err
	}
	return e.merge(ctx, obj, patch)
}

func (e *env) merge(ctx context.Context, obj client.Object, patch []byte) error {
	return e.source.Client.Patch(ctx, obj.DeepCopyObject().(client.Object), client.RawPatch(types.MergePatchType, patch))
}

// nonce returns a value that no earlier request had.
func (e *env) nonce() string { return e.clock.Now().UTC().Format(time.RFC3339Nano) }
