package main

import (
	"flag"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/davit-dev/davit/internal/manager"
)

func TestAnArgumentDoesNotHideLaterFlags(t *testing.T) {
	g := NewWithT(t)
	parse := func(line string) error {
		flags := flag.NewFlagSet("manager", flag.ContinueOnError)
		new(manager.Options).Bind(flags)
		g.Expect(flags.Parse(strings.Fields(line))).To(Succeed())
		return refuseArguments(flags)
	}
	g.Expect(parse("--leader-elect=true --shard eu")).To(Succeed())
	g.Expect(parse("--leader-elect true --shard eu")).To(MatchError(ContainSubstring(`unexpected argument "true"`)))
}
