package main

import (
	"context"
	"fmt"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/test/fleet"
)

// hung lets clusters hang just as the install begins, when Davit still takes them for healthy.
func (b *bench) hung(ctx context.Context) error {
	healthy := b.clusters - max(1, b.clusters/10)
	usual, err := b.plainInstall(ctx, healthy)
	if err != nil {
		return err
	}
	stalled := fleet.NewRepository()
	defer stalled.Close()
	stalled.Stall()

	return b.withDavit(ctx, b.clusters, func(r *rig) error {
		proxy := r.server(0).NewProxy()
		// The hung clusters are spread over the fleet, so that no order of work avoids them.
		for n := range r.size - healthy {
			if err := r.register(ctx, n*r.size/(r.size-healthy), proxy.Kubeconfig()); err != nil {
				return err
			}
		}
		if err := r.settle(ctx); err != nil {
			return err
		}
		m, err := r.measure(ctx, func() error {
			proxy.Blackhole()
			if err := r.management.Client.Create(ctx, newProfile("stalled", stalled.URL)); err != nil {
				return err
			}
			if err := r.createChain(ctx, v1alpha1.SyncContinuous); err != nil {
				return err
			}
			return r.awaitProvisioned(ctx, healthy, firstVersion, chain...)
		})
		if err != nil {
			return err
		}
		b.report.row(fmt.Sprintf("install on %d beside %d hung", healthy, r.size-healthy), m, 0)
		b.report.timesAtMost("the healthy clusters, times their usual time", m.elapsed, usual.elapsed, 1.2)
		return nil
	})
}
