package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/davit-dev/davit/internal/cli/exit"
)

// choice is a flag with a few possible values.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	i := slices.IndexFunc(c.allowed, func(allowed string) bool { return strings.EqualFold(allowed, value) })
	if i < 0 {
		return fmt.Errorf("use one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = c.allowed[i]
	return nil
}

// choiceFlag adds a flag whose default is the first allowed value.
func choiceFlag(command *cobra.Command, name, shorthand, usage string, allowed ...string) *choice {
	c := &choice{value: allowed[0], allowed: allowed}
	command.Flags().VarP(c, name, shorthand, usage)
	cobra.CheckErr(command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)))
	return c
}

func outputFlag(command *cobra.Command, others ...string) *choice {
	return choiceFlag(command, "output", "o", "Format of the output", append([]string{"text", "json", "yaml"}, others...)...)
}

// exitCodeFlag adds --exit-code, and returns what turns an unwelcome answer into its error.
func exitCodeFlag(command *cobra.Command, when string) func(unwelcome bool) error {
	wanted := command.Flags().Bool("exit-code", false, "Exit with 3 if "+when)
	return func(unwelcome bool) error {
		if *wanted && unwelcome {
			return exit.Errorf(exit.No, "exit code 3: %s", when)
		}
		return nil
	}
}

func yesFlag(command *cobra.Command) *bool {
	return command.Flags().BoolP("yes", "y", false, "Do not ask")
}

func timeoutFlag(command *cobra.Command, fallback time.Duration) *time.Duration {
	return command.Flags().Duration("timeout", fallback, "How long to wait; 0 is for ever")
}

func filesFlag(command *cobra.Command) *[]string {
	return command.Flags().StringArrayP("filename", "f", nil, "File or directory to read; - is standard input")
}
