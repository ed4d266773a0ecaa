// Command bench measures Davit on a reference workload: clusters that share a few API servers,
// and four profiles in a dependsOn chain, each with one chart of nine objects. The floor (the
// finished objects, posted directly) and a tuned Helm SDK run beside it, since only ratios
// within one run mean much. Every measurement gets new servers and a new manager process on
// default flags. Requests are counted by the API servers themselves. It needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// bench holds the sizes of a run, and what it has found.
type bench struct {
	clusters, largeClusters, servers, secrets, indexMiB, rounds int
	idle, timeout                                               time.Duration
	managerLog                                                  string

	report report
	// installed is the reference install, which other scenarios compare with.
	installed *result
}

type scenario struct {
	name, about string
	run         func(*bench, context.Context) error
	// repeated is set if it runs once in each round.
	repeated bool
}

var scenarios = []scenario{
	{"reference", "the floor and the Helm SDK, then install, idle, restart, upgrade and remove", (*bench).reference, true},
	{"drift", "the memory of drift watches, and the time to repair and to render again", (*bench).drift, false},
	{"hung", "install with a tenth of the clusters and one repository hung", (*bench).hung, true},
	{"index", "install from a repository with a huge index", (*bench).index, false},
	{"labeling", "label many Secrets for restore", (*bench).labeling, false},
	{"large", "install, idle, join and restart on a large fleet", (*bench).large, false},
}

func main() {
	b := &bench{}
	flag.IntVar(&b.clusters, "clusters", 100, "clusters in the reference workload")
	flag.IntVar(&b.largeClusters, "large-clusters", 1000, "clusters in the large scenario")
	flag.IntVar(&b.servers, "servers", 4, "API servers that the clusters share")
	flag.IntVar(&b.secrets, "secrets", 10000, "Secrets in the labeling scenario")
	flag.IntVar(&b.indexMiB, "index-mib", 30, "size of the index in the index scenario")
	flag.IntVar(&b.rounds, "rounds", 3, "how often to run the reference and hung scenarios")
	flag.DurationVar(&b.idle, "idle", 30*time.Second, "how long to watch an idle fleet")
	flag.DurationVar(&b.timeout, "timeout", 20*time.Minute, "limit for one wait")
	flag.StringVar(&b.managerLog, "manager-log", "", "file to keep the last manager's log in")
	names := flag.String("scenarios", "all", "scenarios to run, separated by commas, or all")
	strict := flag.Bool("strict", false, "fail if a target is missed")
	flag.Usage = usage
	flag.Parse()
	log.SetLogger(logr.Discard())

	err := b.run(strings.Split(*names, ","))
	if missed := b.report.printTargets(); *strict && missed > 0 {
		err = errors.Join(err, fmt.Errorf("%d targets were missed", missed))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench failed:", err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprintln(os.Stderr, "Scenarios:")
	for _, s := range scenarios {
		fmt.Fprintf(os.Stderr, "  %-10s %s\n", s.name, s.about)
	}
	fmt.Fprintln(os.Stderr, "Flags:")
	flag.PrintDefaults()
}

func (b *bench) run(names []string) error {
	for _, name := range names {
		if name != "all" && !slices.ContainsFunc(scenarios, func(s scenario) bool { return s.name == name }) {
			return fmt.Errorf("there is no scenario %q; -help lists them", name)
		}
	}
	if min(b.clusters, b.largeClusters) < 2 || min(b.servers, b.secrets, b.indexMiB, b.rounds) < 1 || b.idle <= 0 {
		return errors.New("a fleet needs two clusters, and every other size must be positive")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	fmt.Printf("%d cores, %s/%s, %s; %d workload API servers on the same cores\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version(), b.servers)
	for _, s := range scenarios {
		if !slices.Contains(names, s.name) && !slices.Contains(names, "all") {
			continue
		}
		b.report.section(s.name, s.about)
		for round := 0; round == 0 || s.repeated && round < b.rounds; round++ {
			if err := s.run(b, ctx); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	return nil
}
