package ci

import (
	"cmp"
	"fmt"
	"slices"
)

const gitlabMaxParallel = 200

// gitlabStages lists the stages. They alone order the jobs, so GitLab's
// limit on the length of "needs" does not apply.
type gitlabStages struct {
	Stages []string `yaml:"stages,flow"`
}

type gitlabJob struct {
	Stage        string             `yaml:"stage"`
	Rules        []gitlabRule       `yaml:"rules"`
	AllowFailure bool               `yaml:"allow_failure"`
	Image        string             `yaml:"image,omitempty"`
	Tags         []string           `yaml:"tags,omitempty,flow"`
	Parallel     int                `yaml:"parallel,omitempty"`
	Environment  *gitlabEnvironment `yaml:"environment,omitempty"`
	Variables    ordered[string]    `yaml:"variables"`
	// Dependencies are the jobs whose artifacts it gets.
	Dependencies []string         `yaml:"dependencies,flow"`
	BeforeScript []string         `yaml:"before_script,omitempty"`
	Script       []string         `yaml:"script"`
	Artifacts    *gitlabArtifacts `yaml:"artifacts,omitempty"`
}

type gitlabRule struct {
	If   string `yaml:"if"`
	When string `yaml:"when"`
}

type gitlabEnvironment struct {
	Name string `yaml:"name"`
}

type gitlabArtifacts struct {
	Paths    []string        `yaml:"paths,omitempty"`
	Reports  ordered[string] `yaml:"reports,omitempty"`
	When     string          `yaml:"when"`
	ExpireIn string          `yaml:"expire_in"`
	ExposeAs string          `yaml:"expose_as,omitempty"`
}

// gitlabComment needs TG_GITLAB_TOKEN, because a job's own token may not write comments. The
// token goes to curl on stdin, because ps would show it on a command line.
const gitlabComment = `if [ -z "${TG_GITLAB_TOKEN:-}" ]; then
  echo "Set TG_GITLAB_TOKEN to have the summary posted on the merge request."
else
  { cat ` + folder + "/" + summaryName + `; printf '\n\n[The pipeline](%s) for %s\n' "$CI_PIPELINE_URL" "$CI_COMMIT_SHA"; } >` + gitlabNote + `
  printf 'header = "PRIVATE-TOKEN: %s"\n' "$TG_GITLAB_TOKEN" |
    curl --config - --silent --show-error --fail --output /dev/null --data-urlencode body@` + gitlabNote + ` \
      "$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
fi`

const gitlabNote = folder + "/note.md"

// GitLab returns the pipeline as a .gitlab-ci.yml.
func GitLab(p Pipeline) ([]byte, error) {
	if most := slices.Max(p.Stages); most > gitlabMaxParallel {
		return nil, fmt.Errorf("--jobs: GitLab allows %d parallel jobs, and this would have %d", gitlabMaxParallel, most)
	}
	// A drift check has its own job names and the usual stage names, so that one
	// .gitlab-ci.yml can include it beside the usual pipeline.
	var jobs ordered[gitlabJob]
	var stages, names []string
	add := func(job gitlabJob) {
		name := job.Stage
		if p.Drift {
			name = "drift-" + name
		}
		stages, names = append(stages, job.Stage), append(names, name)
		jobs.add(name, job)
	}
	selecting := newGitLabJob(p, "select", p.selectCommand("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"), nil)
	selecting.Artifacts = keep(manifestName)
	add(annotated(selecting))
	for i := range p.Stages {
		// A plan goes on after a failure, so that the summary has every unit that can be planned. The summary then fails.
		job := gitlabStageJob(p, "plan", i+1, names)
		job.AllowFailure, job.Artifacts = true, keep(partName(i+1, "*"))
		add(annotated(job))
	}
	summary := newGitLabJob(p, "summary", p.command("summary", ""), names)
	summary.Rules[0].When, summary.Artifacts = "always", keep(summaryName)
	if !p.Drift {
		summary.Script = []string{"status=0", summary.Script[0] + " || status=$?", gitlabComment, `test "$status" = 0`}
		summary.Artifacts = keep(summaryName, reviewName)
		summary.Artifacts.ExposeAs = "plan"
	}
	add(summary)
	if !p.Drift {
		// A manual job blocks the later stages only if allow_failure is false.
		approve := newGitLabJob(p, "approve", refuseOutdated("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME"), []string{"summary"})
		approve.Rules[0].When = "manual"
		approve.Environment = &gitlabEnvironment{p.Environment}
		approve.BeforeScript = nil           // It needs git alone.
		approve.Artifacts = keep(reviewName) // A summary that is run again later must not replace what was approved.
		add(approve)
		for i := range p.Stages {
			add(annotated(gitlabStageJob(p, "apply", i+1, []string{"select", "approve"})))
		}
	}
	return document(p.Origin, gitlabStages{stages}, jobs)
}

func newGitLabJob(p Pipeline, stage, script string, dependencies []string) gitlabJob {
	source := "merge_request_event"
	if p.Drift {
		source = "schedule"
	}
	return gitlabJob{
		Stage: stage, Rules: []gitlabRule{{If: fmt.Sprintf("$CI_PIPELINE_SOURCE == %q", source), When: "on_success"}},
		Image: p.Runner.Image, Tags: p.Runner.Labels, Variables: ordered[string]{{"GIT_DEPTH", "0"}},
		Dependencies: slices.Clone(dependencies), BeforeScript: p.Runner.Setup, Script: []string{script},
	}
}

func gitlabStageJob(p Pipeline, verb string, group int, dependencies []string) gitlabJob {
	part, parallel := "1", 0
	if runners := p.Stages[group-1]; runners > 1 {
		part, parallel = `"$CI_NODE_INDEX"`, runners
	}
	job := newGitLabJob(p, fmt.Sprintf("%s-%d", verb, group), p.command(verb, fmt.Sprintf("--group %d --part %s", group, part)), dependencies)
	job.Parallel = parallel
	return job
}

// annotated makes a job publish its errors, with their files and lines, as a Code Quality report.
func annotated(job gitlabJob) gitlabJob {
	const report = folder + "/code-quality.json"
	job.Script[0] += ` --code-quality-report "$PWD/` + report + `"`
	job.Artifacts = cmp.Or(job.Artifacts, keep())
	job.Artifacts.Reports.add("codequality", report)
	return job
}

func keep(files ...string) *gitlabArtifacts {
	artifacts := &gitlabArtifacts{When: "always", ExpireIn: fmt.Sprintf("%d days", keepDays)}
	for _, file := range files {
		artifacts.Paths = append(artifacts.Paths, folder+"/"+file)
	}
	return artifacts
}
