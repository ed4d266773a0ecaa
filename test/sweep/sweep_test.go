package sweep_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
)

const (
	// sideBySide lives run at once. Many more, on two cores, make calls time out that no fault touched.
	sideBySide = 32
	// recordings is the number of clean lives that the calls are taken from.
	recordings = 3
	// sampleLives is the size of the sample, for each kind of fault.
	sampleLives = 2
	// attempts is how often the whole sweep tries to meet a call.
	attempts = 3
)

var _ = Describe("A life", Label("sweep"), Ordered, ContinueOnFailure, func() {
	var (
		shared *story
		points []point
	)

	BeforeAll(func(ctx SpecContext) {
		shared = publishStory(ctx, world.NewScene(ctx))
		clean := make([]*life, recordings)
		for i := range clean {
			clean[i] = newLife(shared)
		}
		Expect(liveAll(ctx, clean, nil)).To(Succeed())
		points = commonPoints(clean)
		Expect(points).NotTo(BeEmpty(), "the calls that the lives have in common")
		AddReportEntry("calls", len(points))
	})

	It("survives an error, a stall or a lost reply at a call", func(ctx SpecContext) {
		runManagerWith(ctx, "--workers=100", "--request-timeout=10s")
		sweep(shared, trialsOf(points, refusal, stall, lostReply), func(lives []*life) error { return liveAll(ctx, lives, nil) })
	})

	It("survives a kill of the manager at a call", func(ctx SpecContext) {
		runManagerWith(ctx, "--workers=100", "--request-timeout=10m")
		kills := 0
		defer func() { AddReportEntry("kills", kills) }()
		sweep(shared, trialsOf(points, kill), func(lives []*life) (err error) {
			for batch := range slices.Chunk(lives, sideBySide) {
				k := newKiller(batch)
				err = errors.Join(err, liveAll(ctx, batch, k))
				kills += k.kills
			}
			return err
		})
	})
})

// trialsOf returns all trials, those that -only names, or a seeded sample of each stage.
func trialsOf(points []point, mishaps ...mishap) []trial {
	random, named := rand.New(rand.NewPCG(*seed, uint64(len(mishaps)))), regexp.MustCompile(*only)
	var trials []trial
	for _, m := range mishaps {
		taken := map[int]int{}
		for _, i := range random.Perm(len(points)) {
			t := trial{points[i], m}
			if taken[t.stage]++; named.MatchString(t.String()) && (*whole || *only != "" || taken[t.stage] <= sampleLives) {
				trials = append(trials, t)
			}
		}
	}
	return trials
}

// sweep runs the trials, tries again those whose call did not come, and reports any that never did.
func sweep(shared *story, trials []trial, run func([]*life) error) {
	GinkgoHelper()
	if len(trials) == 0 {
		Skip("-only matches no fault of this kind")
	}
	unmet, lived := slices.Clone(trials), 0
	var failures error
	for attempt := 0; len(unmet) > 0 && attempt < attempts && (attempt == 0 || *whole); attempt++ {
		lives := pack(shared, unmet)
		failures = errors.Join(failures, run(lives))
		for _, l := range lives {
			unmet = slices.DeleteFunc(unmet, func(t trial) bool { return slices.Contains(l.met, t) })
		}
		lived += len(lives)
		GinkgoWriter.Printf("%d lives so far, %d faults left\n", lived, len(unmet))
	}
	report := fmt.Sprintf("%d of %d injected, in %d lives", len(trials)-len(unmet), len(trials), lived)
	for _, t := range unmet {
		report += fmt.Sprint("\nnever met: ", t)
	}
	AddReportEntry("faults", report)
	if failures != nil {
		Fail(failures.Error())
	}
	Expect(world.Manager.Check()).To(Succeed())
	Expect(2*len(unmet)).To(BeNumerically("<=", len(trials)), "most calls were never met")
}

// pack gives each life a trial in each stage. A stage has converged before the next begins.
func pack(shared *story, trials []trial) []*life {
	var lives []*life
	taken := map[int]int{}
	for _, t := range trials {
		if taken[t.stage] == len(lives) {
			lives = append(lives, newLife(shared))
		}
		l := lives[taken[t.stage]]
		l.trials = append(l.trials, t)
		taken[t.stage]++
	}
	return lives
}

func liveAll(ctx context.Context, lives []*life, k *killer) error {
	defer world.ManagementProxy.ResetLog()
	defer world.ManagementProxy.Heal()
	var killing, living errgroup.Group
	if k != nil {
		killing.Go(func() error { return k.run(ctx) })
	}
	living.SetLimit(sideBySide)
	var mu sync.Mutex
	var failures []error
	for _, l := range lives {
		living.Go(func() error {
			defer GinkgoRecover()
			defer k.release(l)
			if err := l.live(ctx, k); err != nil {
				GinkgoWriter.Println(err)
				mu.Lock()
				defer mu.Unlock()
				failures = append(failures, err)
			}
			return nil
		})
	}
	return errors.Join(living.Wait(), killing.Wait(), errors.Join(failures...))
}
