package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/davit-dev/davit/api/v1alpha1"
	"github.com/davit-dev/davit/internal/cli/exit"
	"github.com/davit-dev/davit/internal/cli/state"
	"github.com/davit-dev/davit/internal/cli/text"
)

// pause returns the command pause or, with false, resume.
func (e *env) pause(paused bool) *cobra.Command {
	verb, short := "pause", "Stop the deploys and removals of %s"
	if !paused {
		verb, short = "resume", "Let the deploys and removals of %s go on"
	}
	child := func(noun string, all names, set func(context.Context, *state.Fleet, []string, bool) error) *cobra.Command {
		command := &cobra.Command{Use: noun + " NAME... | --all", Aliases: []string{noun + "s"}, Short: fmt.Sprintf(short, noun+"s"), ValidArgsFunction: e.complete(all)}
		every := command.Flags().Bool("all", false, "All of them")
		command.RunE = func(cmd *cobra.Command, args []string) error {
			if *every == (len(args) > 0) {
				return exit.Errorf(exit.Usage, "give either names or --all")
			}
			fleet, err := e.load(cmd.Context())
			if err != nil {
				return err
			}
			if *every {
				args = all(fleet)
			}
			return set(cmd.Context(), fleet, args, paused)
		}
		return command
	}
	return parent(verb, fmt.Sprintf(short, "profiles or clusters"),
		child("profile", e.ownProfiles, e.pauseProfiles), child("cluster", liveClusters, e.pauseClusters))
}

// ownProfiles leaves ClusterProfiles out of a namespace's "all".
func (e *env) ownProfiles(fleet *state.Fleet) []string {
	var found []string
	for _, profile := range fleet.Profiles {
		if e.source.Namespace == "" || profile.GetNamespace() != "" {
			found = append(found, state.ProfileName(profile.ID()))
		}
	}
	return found
}

func liveClusters(fleet *state.Fleet) []string {
	var found []string
	for _, cluster := range fleet.Clusters {
		found = append(found, fleet.ClusterName(cluster.ID))
	}
	return found
}

func (e *env) reportPause(name string, was, paused bool) {
	said := map[bool]string{true: "paused", false: "resumed"}[paused]
	if was == paused {
		said = map[bool]string{true: "was paused already", false: "was not paused"}[paused]
	}
	e.printer(e.Out).Line("%s %s", name, said)
}

func (e *env) pauseProfiles(ctx context.Context, fleet *state.Fleet, names []string, paused bool) error {
	ids, err := findAll(names, fleet.FindProfile)
	change := annotations{v1alpha1.AnnotationPaused: new("true")}
	if !paused {
		change = annotations{v1alpha1.AnnotationPaused: nil, v1alpha1.SveltosAnnotationPaused: nil, v1alpha1.ClusterAPIAnnotationPaused: nil}
	}
	for _, id := range ids {
		profile := fleet.Profile(id)
		if profile == nil {
			return fmt.Errorf("%s is gone, or you may not read it", id)
		}
		if v1alpha1.IsPaused(profile) != paused {
			if err := e.annotate(ctx, profile, change); err != nil {
				return err
			}
		}
		e.reportPause(state.ProfileName(id), v1alpha1.IsPaused(profile), paused)
	}
	return err
}

func (e *env) pauseClusters(ctx context.Context, fleet *state.Fleet, names []string, paused bool) error {
	ids, err := findAll(names, fleet.FindCluster)
	patch := `{"spec":{"paused":true}}`
	if !paused {
		patch = `{"spec":{"paused":false},"metadata":{"annotations":{"` + v1alpha1.ClusterAPIAnnotationPaused + `":null}}}`
	}
	for _, id := range ids {
		cluster := fleet.Cluster(id)
		if cluster == nil {
			return errors.New(fleet.ClusterName(id) + " was deleted")
		}
		if cluster.Paused != paused {
			if err := e.merge(ctx, cluster.Object, []byte(patch)); err != nil {
				return err
			}
			if id.Kind == v1alpha1.KindCluster {
				e.say("%s this holds for Cluster API's own controllers too", text.Yellow.Of("note:"))
			}
		}
		e.reportPause(fleet.ClusterName(id), cluster.Paused, paused)
	}
	return err
}
