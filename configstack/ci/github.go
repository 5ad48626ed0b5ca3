package ci

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// GitHub holds the options that only a GitHub workflow has.
type GitHub struct {
	// Schedule is the cron line of a drift check.
	Schedule string
	// Actions run before the set-up commands.
	Actions []string
	// Secrets become variables of the same names.
	Secrets []string
	// OIDC lets the jobs that evaluate units ask for an identity token.
	OIDC bool
}

const githubMaxMatrix = 256

type githubWorkflow struct {
	Name        string             `yaml:"name"`
	On          githubEvents       `yaml:"on"`
	Permissions struct{}           `yaml:"permissions"`
	Jobs        ordered[githubJob] `yaml:"jobs"`
}

type githubEvents struct {
	PullRequest *struct{}    `yaml:"pull_request,omitempty"`
	Schedule    []githubCron `yaml:"schedule,omitempty"`
	Dispatch    *struct{}    `yaml:"workflow_dispatch,omitempty"`
}

type githubCron struct {
	Cron string `yaml:"cron"`
}

type githubJob struct {
	Needs       []string          `yaml:"needs,omitempty,flow"`
	If          string            `yaml:"if,omitempty"`
	RunsOn      []string          `yaml:"runs-on,flow"`
	Container   string            `yaml:"container,omitempty"`
	Environment string            `yaml:"environment,omitempty"`
	Permissions githubPermissions `yaml:"permissions"`
	Strategy    *githubStrategy   `yaml:"strategy,omitempty"`
	Outputs     ordered[string]   `yaml:"outputs,omitempty"`
	Env         ordered[string]   `yaml:"env,omitempty"`
	Steps       []githubStep      `yaml:"steps"`
}

type githubPermissions struct {
	Contents     string `yaml:"contents"`
	Actions      string `yaml:"actions,omitempty"`
	PullRequests string `yaml:"pull-requests,omitempty"`
	IDToken      string `yaml:"id-token,omitempty"`
}

type githubStrategy struct {
	FailFast bool `yaml:"fail-fast"`
	Matrix   struct {
		Part string `yaml:"part"`
	} `yaml:"matrix"`
}

type githubStep struct {
	Name string       `yaml:"name,omitempty"`
	ID   string       `yaml:"id,omitempty"`
	If   string       `yaml:"if,omitempty"`
	Uses string       `yaml:"uses,omitempty"`
	With githubInputs `yaml:"with,omitempty"`
	Run  string       `yaml:"run,omitempty"`
}

// githubInputs holds the "with" keys of all the actions that the workflow uses.
type githubInputs struct {
	FetchDepth    *int   `yaml:"fetch-depth,omitempty"`
	Name          string `yaml:"name,omitempty"`
	Pattern       string `yaml:"pattern,omitempty"`
	Path          string `yaml:"path,omitempty"`
	MergeMultiple bool   `yaml:"merge-multiple,omitempty"`
	Overwrite     bool   `yaml:"overwrite,omitempty"`
	RetentionDays int    `yaml:"retention-days,omitempty"`
	Script        string `yaml:"script,omitempty"`
}

const (
	githubScript  = "actions/github-script@v8"
	githubOutputs = `--outputs "$GITHUB_OUTPUT"`
	notCancelled  = "${{ !cancelled() }}"

	githubComment = `const fs = require('fs'), file = '` + folder + "/" + summaryName + `';
const text = fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : 'The plan could not start; the log says why.';
const run = ` + "`${context.serverUrl}/${context.repo.owner}/${context.repo.repo}/actions/runs/${context.runId}`" + `;
const linked = ` + "`${text}\\n\\n[The run](${run}) for ${context.payload.pull_request.head.sha}`" + `;
await github.rest.issues.createComment({...context.repo, issue_number: context.issue.number, body: linked.length <= 65536 ? linked : text});`

	// If the environment does not exist, GitHub creates it without protection rules and
	// runs the job. So the job checks for itself that someone approved.
	githubApproval = `const {data} = await github.rest.actions.getReviewsForRun({...context.repo, run_id: context.runId});
if (!data.some(review => review.state === 'approved')) {
  core.setFailed('No one has approved this plan. Give the environment of this job required reviewers, and run it again.');
}`
)

// Workflow returns the pipeline as a GitHub workflow.
func (g GitHub) Workflow(p Pipeline) ([]byte, error) {
	if err := g.check(p); err != nil {
		return nil, err
	}
	workflow := githubWorkflow{Name: "tg", On: githubEvents{PullRequest: &struct{}{}}}
	if p.Drift {
		workflow.Name, workflow.On = "tg drift", githubEvents{Schedule: []githubCron{{g.Schedule}}, Dispatch: &struct{}{}}
	}
	if p.Dir != "." {
		workflow.Name += " " + strings.ReplaceAll(p.Dir, "${{", "$ {{")
	}
	workflow.Jobs.add("select", g.selectJob(p))
	names := []string{"select"}
	for group := 1; group <= len(p.Stages); group++ {
		name := fmt.Sprintf("plan-%d", group)
		workflow.Jobs.add(name, g.planJob(p, group, names[group-1]))
		names = append(names, name)
	}
	workflow.Jobs.add("summary", g.summaryJob(p, names))
	if !p.Drift {
		g.addApply(p, &workflow.Jobs)
	}
	return document(p.Origin, workflow)
}

func (g GitHub) check(p Pipeline) error {
	if most := slices.Max(p.Stages); most > githubMaxMatrix {
		return fmt.Errorf("--jobs: GitHub allows %d jobs in a matrix, and this would have %d", githubMaxMatrix, most)
	}
	if p.Drift && len(strings.Fields(g.Schedule)) != 5 {
		return fmt.Errorf("--schedule %s: give the five fields of cron, such as '17 5 * * 1-5'", g.Schedule)
	}
	name := regexp.MustCompile(`^[A-Za-z_]\w*$`)
	if slices.ContainsFunc(g.Secrets, func(secret string) bool { return !name.MatchString(secret) }) {
		return errors.New("--secret takes the name of a secret, in letters, digits and _, and not its value")
	}
	return nil
}

// afterSuccessOf returns an explicit condition for running after job has succeeded. By default
// GitHub skips a job after any skipped one, such as the plan of an empty group.
func afterSuccessOf(job, condition string) string {
	return fmt.Sprintf("${{ !cancelled() && needs.%s.result == 'success' && %s }}", job, condition)
}

func hasGroup(group int) string { return fmt.Sprintf("needs.select.outputs.group-%d != ''", group) }

func bareJob(p Pipeline) githubJob {
	job := githubJob{
		RunsOn: p.Runner.Labels, Container: p.Runner.Image, Permissions: githubPermissions{Contents: "read"},
		Steps: []githubStep{{Uses: "actions/checkout@v6", With: githubInputs{FetchDepth: new(0)}}},
	}
	if len(job.RunsOn) == 0 {
		job.RunsOn = []string{"ubuntu-latest"}
	}
	return job
}

// job returns a job that is ready to run tg.
func (g GitHub) job(p Pipeline) githubJob {
	job := bareJob(p)
	if g.OIDC {
		job.Permissions.IDToken = "write"
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append([]string{KeyVariable}, g.Secrets...)))) {
		job.Env.add(name, "${{ secrets."+name+" }}")
	}
	if len(g.Secrets) > 0 { // GitHub masks secrets in its log, and not in a comment.
		job.Env.add("TG_SECRET_ENV", strings.Join(g.Secrets, ","))
	}
	if p.Runner.Image != "" { // The checkout belongs to another user than the container's.
		job.Steps = append(job.Steps, githubStep{Run: `git config --global --add safe.directory "$PWD"`})
	}
	for _, action := range g.Actions {
		job.Steps = append(job.Steps, githubStep{Uses: action})
	}
	for _, command := range p.Runner.Setup {
		job.Steps = append(job.Steps, githubStep{Name: "Set up", Run: command})
	}
	return job
}

func upload(artifact, file string) githubStep {
	return githubStep{
		If: notCancelled, Uses: "actions/upload-artifact@v6",
		With: githubInputs{Name: artifact, Path: folder + "/" + file, Overwrite: true, RetentionDays: keepDays},
	}
}

func download(pattern string) githubStep {
	return githubStep{Uses: "actions/download-artifact@v7", With: githubInputs{Pattern: pattern, Path: folder, MergeMultiple: true}}
}

func (g GitHub) selectJob(p Pipeline) githubJob {
	job := g.job(p)
	for group := 1; group <= len(p.Stages); group++ {
		job.Outputs.add(fmt.Sprintf("group-%d", group), fmt.Sprintf("${{ steps.select.outputs.group-%d }}", group))
	}
	job.Steps = append(job.Steps,
		githubStep{Name: "Select", ID: "select", Run: p.selectCommand("GITHUB_BASE_REF") + " " + githubOutputs},
		upload("part-selection", manifestName))
	return job
}

func (g GitHub) stageJob(p Pipeline, verb string, group int, artifacts string) githubJob {
	job := g.job(p)
	job.Strategy = &githubStrategy{} // Failing fast would cut other parts off in the middle of an apply.
	job.Strategy.Matrix.Part = fmt.Sprintf("${{ fromJSON(needs.select.outputs.group-%d || '[1]') }}", group)
	job.Steps = append(job.Steps, download(artifacts),
		githubStep{Name: "tg ci " + verb, Run: p.command(verb, fmt.Sprintf("--group %d --part ${{ matrix.part }}", group))})
	return job
}

// planJob returns a job that runs even if the one before it has failed, so
// that the summary has every unit that can be planned.
func (g GitHub) planJob(p Pipeline, group int, before string) githubJob {
	const part = "${{ matrix.part }}"
	job := g.stageJob(p, "plan", group, "part-*")
	job.Needs = slices.Compact([]string{"select", before})
	job.If = afterSuccessOf("select", hasGroup(group))
	job.Steps = append(job.Steps, upload(fmt.Sprintf("part-%d-%s", group, part), partName(group, part)))
	return job
}

func (g GitHub) summaryJob(p Pipeline, needs []string) githubJob {
	job := g.job(p)
	job.Needs, job.If = needs, notCancelled
	job.Steps = append(job.Steps, download("part-*"), githubStep{Name: "Summarise", ID: "summary", Run: p.command("summary", githubOutputs)})
	if p.Drift {
		return job
	}
	review := upload("review", reviewName)
	review.If = ""
	job.Permissions.PullRequests = "write"
	job.Outputs.add("changes", "${{ steps.summary.outputs.changes }}")
	job.Steps = append(job.Steps, githubStep{Name: "Comment", If: notCancelled, Uses: githubScript, With: githubInputs{Script: githubComment}}, review)
	return job
}

func (g GitHub) addApply(p Pipeline, jobs *ordered[githubJob]) {
	approve := bareJob(p)
	approve.Needs = []string{"summary"}
	approve.If = afterSuccessOf("summary", "needs.summary.outputs.changes == 'true'")
	approve.Environment, approve.Permissions.Actions = p.Environment, "read"
	approve.Steps = append(approve.Steps,
		githubStep{Name: "Check that someone approved", Uses: githubScript, With: githubInputs{Script: githubApproval}},
		githubStep{Name: "Check that the plan is the newest", Run: refuseOutdated("GITHUB_HEAD_REF")})
	jobs.add("approve", approve)
	before := "approve"
	for group := 1; group <= len(p.Stages); group++ {
		job := g.stageJob(p, "apply", group, "{part-selection,review}")
		job.Needs = []string{"select", before}
		job.If = afterSuccessOf(before, hasGroup(group))
		before = fmt.Sprintf("apply-%d", group)
		jobs.add(before, job)
	}
}
