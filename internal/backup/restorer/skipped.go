package restorer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/internal/backup/velero"
	"github.com/davit-dev/davit/internal/fault"
)

const (
	maxSkippedNames = 20
	// downloadPatience is how long Velero gets to sign the URL of a report.
	downloadPatience = 30 * time.Second
)

// noteSkipped names the objects that a completed Restore left as they were. Velero
// counts them as restored, and lists them only in the bucket. If the manager cannot
// reach that, status says so and the restore goes on.
func (p *pass) noteSkipped(ctx context.Context, wave *v1alpha1.WaveStatus) error {
	if wave.Warnings == 0 {
		return nil
	}
	download, err := p.requestList(ctx, wave.Restore)
	if err != nil {
		return err
	}
	list, fetchErr := velero.FetchResourceList(ctx, download.Status.DownloadURL, p.status.Source.Config, p.status.Source.CACert)
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	if err := p.work.Delete(ctx, download); err != nil {
		return err
	}
	if fetchErr != nil {
		wave.Message = fmt.Sprintf("the warnings may be about objects that were skipped because they existed; %v; run: velero restore describe %s", fetchErr, wave.Restore)
		return nil
	}
	skipped := skippedIn(list)
	wave.Skipped = int32(len(skipped))
	wave.SkippedObjects = skipped[:min(len(skipped), maxSkippedNames)]
	p.status.Skipped += wave.Skipped
	return nil
}

// requestList returns the request for a Restore's resource list, once it has a URL or has waited too long for one.
func (p *pass) requestList(ctx context.Context, restore string) (*velero.Download, error) {
	download, err := velero.Get[velero.Download](ctx, p.work.Client, restore)
	if err != nil {
		return nil, err
	}
	waiting := fault.Waitf(ReasonWaveRunning, "waiting for the report of Velero Restore %s", restore)
	if download == nil {
		download = &velero.Download{
			ObjectMeta: metav1.ObjectMeta{Name: restore, Labels: p.labels()},
			Spec:       velero.DownloadSpec{Target: velero.DownloadTarget{Kind: "RestoreResourceList", Name: restore}},
		}
		if err := p.work.Create(ctx, download); err != nil {
			return nil, err
		}
		return nil, waiting
	}
	if deadline := download.CreationTimestamp.Add(downloadPatience); download.Status.Phase != velero.Processed && p.Now.Before(deadline) {
		p.work.Alarm.Set(deadline)
		return nil, waiting
	}
	return download, nil
}

// skippedIn reads a resource list. In a Restore with no errors, "failed" marks an
// object that exists with other content; "skipped" marks one that is equal already.
func skippedIn(list map[string][]string) []string {
	var skipped []string
	for _, kind := range slices.Sorted(maps.Keys(list)) {
		for _, entry := range list[kind] {
			if name, ok := strings.CutSuffix(entry, "(failed)"); ok {
				skipped = append(skipped, path.Base(kind)+" "+name)
			}
		}
	}
	return skipped
}
