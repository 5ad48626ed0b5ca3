package cmd

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"tg/configstack"
	"tg/configstack/ci"
	"tg/configstack/graph"
	"tg/configstack/review"
	"tg/shell/git"
	"tg/shell/terraform"
	"tg/util"
)

var (
	flagRunners = &flag{name: "runners", envPrefix: "CI_", value: "N,N", usage: "how many runners each stage of the pipeline has"}
	flagBase    = &flag{name: "base", envPrefix: "CI_", value: "BRANCH", usage: "what --filter-affected compares with, in place of the default branch"}
	flagOutputs = &flag{name: "outputs", envPrefix: "CI_", value: "FILE", usage: "add the step's outputs to this file, as GitHub reads them"}
	flagStage   = &flag{name: "group", envPrefix: "CI_", value: "N", usage: "this job's group"}
	flagPart    = &flag{name: "part", envPrefix: "CI_", value: "I", usage: "which of the group's runners this is, from 1"}
)

// ciJobCommands are what a generated pipeline runs, at the root of its checkout.
func ciJobCommands() []*command {
	stageFlags := slices.Concat([]*flag{flagStage, flagPart, flagParallelism}, filterFlags, unitFlags)
	return []*command{
		{
			name: "select", usage: "in a pipeline: fix the selection for all later jobs", examples: []string{"tg ci select --filter-affected --base main --runners 4,4,2"},
			flags: slices.Concat([]*flag{flagRunners, flagBase, flagOutputs}, filterFlags, unitFlags), run: (*invocation).ciSelect,
		},
		{
			name: "plan", usage: "in a pipeline: plan one part of a group", examples: []string{"tg ci plan --filter-affected --group 2 --part 1"},
			flags: stageFlags, run: func(in *invocation) error { return in.ciStage("plan") },
		},
		{
			name: "summary", usage: "in a pipeline: join the plans into the review and its summary", examples: []string{"tg ci summary --drift"},
			flags: []*flag{flagDrift, flagOutputs}, run: (*invocation).ciSummary,
		},
		{
			name: "apply", usage: "in a pipeline: apply one part of a group of the review", examples: []string{"tg ci apply --filter-affected --group 2 --part 1"},
			flags: append([]*flag{flagApplyDeferred}, stageFlags...), run: func(in *invocation) error { return in.ciStage("apply") },
		},
	}
}

func (in *invocation) ciSelect() error {
	var runners []int
	for text := range strings.SplitSeq(in.text(flagRunners), ",") {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 {
			return fmt.Errorf("--runners %s: give a number from 1 for each stage, such as 4,2", in.text(flagRunners))
		}
		runners = append(runners, n)
	}
	artifacts := ci.OpenArtifacts(in.processDir, in.env)
	selection, errFlags := in.selection(configstack.Below)
	repo, err := git.Open(in.ctx, in.shell, in.env, in.workingDir)
	if err = errors.Join(artifacts.CheckKey(), errFlags, err); err != nil {
		return err
	}
	manifest, err := ci.NewManifest(in.ctx, repo, selection.Filters.Ranges(), in.text(flagBase), runners)
	if err != nil {
		return err
	}
	batch, err := in.selectToPlan(manifest.Pinned(selection))
	if err != nil {
		return err
	}
	for i, group := range batch.Whole.Groups() {
		manifest.Groups = append(manifest.Groups, graph.Names(group))
		in.terminal.Log.Infof("group %d: %s", i+1, strings.Join(manifest.Groups[i], ", "))
	}
	manifest.Retained = preview.Retained(batch)
	if err := artifacts.SaveManifest(manifest); err != nil {
		return err
	}
	return in.addOutputs(manifest.Matrices())
}

func (in *invocation) addOutputs(lines string) error {
	if !in.given(flagOutputs) {
		return nil
	}
	return util.AppendFile(util.Resolve(in.processDir, in.text(flagOutputs)), []byte(lines), util.PrivateFile)
}

// scratchReview returns a folder for the review in the clear, which ends with the command.
func (in *invocation) scratchReview() (review.Dir, error) {
	dir, err := os.MkdirTemp("", "tg-review-")
	in.cleanup = append(in.cleanup, func() {
		if err := os.RemoveAll(dir); err != nil {
			in.terminal.Log.Warn(err)
		}
	})
	return review.Dir(dir), err
}

func (in *invocation) ciStage(verb string) error {
	artifacts := ci.OpenArtifacts(in.processDir, in.env)
	manifest, err := artifacts.Manifest()
	if err != nil {
		return err
	}
	job, err := in.stageJob(verb, manifest)
	if err != nil {
		return err
	}
	group, shard := job.Selection.Groups.First, job.Selection.Shard
	if shard.Index > shard.Count {
		in.terminal.Log.Infof("the selection has no units for part %d of group %d", shard.Index, group)
		return nil
	}
	if job.OutDir, err = in.scratchReview(); err != nil {
		return err
	}
	if verb == "plan" {
		return artifacts.Plan(manifest, group, shard.Index, job.OutDir, func() error { return in.runJob(job) })
	}
	if err := artifacts.Review(job.OutDir); err != nil {
		return err
	}
	return in.runJob(job)
}

func (in *invocation) stageJob(verb string, manifest *ci.Manifest) (job preview.Job, err error) {
	group, errGroup := in.count(flagStage)
	part, errPart := in.count(flagPart)
	parallelism, errParallelism := in.count(flagParallelism)
	selection, errFlags := in.selection(configstack.Below)
	repo, err := git.Open(in.ctx, in.shell, in.env, in.workingDir)
	if err = errors.Join(errGroup, errPart, errParallelism, errFlags, err); err != nil {
		return job, err
	}
	if group == 0 || part == 0 {
		return job, errors.New("give both --group and --part")
	}
	if head, err := repo.Commit(in.ctx, "HEAD"); err != nil {
		return job, err
	} else if head != manifest.Commit {
		return job, fmt.Errorf("the pipeline began at the commit %s, and this job has %s. Start a new pipeline.", manifest.Commit, head)
	}
	job.Selection = manifest.Pinned(selection)
	job.Selection.Groups = configstack.GroupRange{First: group, Last: group}
	job.Selection.Shard = configstack.Shard{Index: part, Count: manifest.Parts(group)}
	// Another pipeline may be at work on the same state.
	job.Command = terraform.Parse(verb, "-lock-timeout=10m")
	job.Schedule.Parallelism = parallelism
	job.Propagate, job.ApplyDeferred = verb == "plan", in.on(flagApplyDeferred)
	return job, nil
}

func (in *invocation) ciSummary() error {
	dir, err := in.scratchReview()
	if err != nil {
		return err
	}
	summary, err := ci.OpenArtifacts(in.processDir, in.env).Conclude(dir)
	in.terminal.Plan(in.terminal.Stdout(), summary)
	if err != nil {
		return err
	}
	changing := ci.Changing(summary)
	if changing != "" && in.on(flagDrift) {
		return fmt.Errorf("these units have drifted from their configuration: %s", changing)
	}
	return in.addOutputs(fmt.Sprintf("changes=%t\n", changing != ""))
}
