package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/davit-dev/davit/internal/cli/exit"
	"github.com/davit-dev/davit/internal/cli/files"
	"github.com/davit-dev/davit/internal/cli/sveltos"
	"github.com/davit-dev/davit/internal/cli/text"
)

func (e *env) importSveltos() *cobra.Command {
	command := &cobra.Command{
		Use:   "sveltos [-f FILE | --check]",
		Short: "Convert Sveltos's profiles and clusters, or check the cutover",
		Long: `Print Davit's counterparts of the Sveltos profiles and clusters in files or, without -f, in the cluster.
The profiles are paused. What cannot be carried over is listed on standard error. Nothing is changed.

--check says which step of the cutover is safe now, so that neither controller uninstalls anything.`,
		Example: "  davit import sveltos > davit.yaml && kubectl apply -f davit.yaml\n  davit import sveltos --check",
		Args:    cobra.NoArgs,
	}
	output := outputFlag(command)
	paths := filesFlag(command)
	check := command.Flags().Bool("check", false, "Check the cutover in the cluster; exit with 3 while its next step must wait")
	command.MarkFlagsMutuallyExclusive("filename", "check")
	command.RunE = func(cmd *cobra.Command, _ []string) error {
		if *check {
			return e.checkCutover(cmd.Context(), output)
		}
		objects, err := e.sveltosObjects(cmd.Context(), *paths)
		if err != nil {
			return err
		}
		conversion := sveltos.Convert(objects)
		if len(conversion.Objects)+len(conversion.Notes) == 0 {
			return errors.New("found no Sveltos profile or cluster; check -f or --context")
		}
		if err := e.printObjects(output, conversion.Objects); err != nil {
			return err
		}
		return e.reportConversion(conversion)
	}
	return command
}

func (e *env) sveltosObjects(ctx context.Context, paths []string) ([]*unstructured.Unstructured, error) {
	if len(paths) > 0 && *e.flags.Namespace != "" {
		return nil, exit.Errorf(exit.Usage, "--filename cannot take --namespace: each object keeps the one that it has")
	}
	if len(paths) > 0 {
		return files.Read(paths, e.In)
	}
	if err := e.connect(ctx); err != nil {
		return nil, err
	}
	objects, err := sveltos.Read(ctx, e.source.Client, e.source.Namespace)
	if err != nil {
		return nil, err
	}
	referenced, err := sveltos.ReadReferenced(ctx, e.source.Client, objects)
	return append(objects, referenced...), err
}

func (e *env) printObjects(output *choice, objects []*unstructured.Unstructured) error {
	if output.value == "json" {
		return e.encode("json", map[string]any{"apiVersion": "v1", "kind": "List", "items": append([]*unstructured.Unstructured{}, objects...)})
	}
	for _, obj := range objects {
		if err := e.encode("yaml", obj); err != nil {
			return err
		}
	}
	return nil
}

func (e *env) reportConversion(conversion sveltos.Conversion) error {
	complete := true
	for _, note := range conversion.Notes {
		label := text.Yellow.Of("note:")
		if note.LeftOut {
			label, complete = text.Red.Of("left out:"), false
		}
		e.say("%s %s: %s", label, note.Object, note.Message)
	}
	if len(conversion.Objects) > 0 {
		e.printer(e.ErrOut).Advise("", text.Advice{
			Text:    "Converted " + text.Count(len(conversion.Objects), "object") + "; the profiles are paused. Apply them, and delete nothing of Sveltos's until this says so:",
			Command: sveltos.CheckCommand,
		})
	}
	if !complete {
		return exit.Errorf(exit.No, "Some objects were left out.")
	}
	return nil
}

func (e *env) checkCutover(ctx context.Context, output *choice) error {
	if *e.flags.Namespace != "" {
		return exit.Errorf(exit.Usage, "--check cannot take --namespace: a ClusterProfile reaches all of them")
	}
	fleet, err := e.load(ctx)
	if err != nil {
		return err
	}
	objects, err := sveltos.Read(ctx, e.source.Client, "")
	if err != nil {
		return err
	}
	cutover := sveltos.Check(objects, fleet)
	err = e.show(output, "Cutover", cutover, func(p *text.Printer) {
		for _, blocker := range cutover.Blockers {
			p.Advise("", blocker)
			p.Line("")
		}
		for _, warning := range cutover.Warnings {
			p.Line("%s %s\n", text.Yellow.Of("warning:"), warning)
		}
		p.Advise("", cutover.Next)
	})
	if err == nil && (cutover.Stage == sveltos.Unsafe || cutover.Stage == sveltos.Draining) {
		return exit.Errorf(exit.No, "The cutover cannot go on yet.")
	}
	return err
}
