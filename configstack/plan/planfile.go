package plan

import (
	"context"

	"tg/configstack/review"
	"tg/configstack/unit"
	"tg/shell/terraform"
	"tg/util"
)

// OriginOf returns what a plan that the session makes now must record: its tool and its state.
func OriginOf(ctx context.Context, session *unit.Session) review.Origin {
	version, err := session.Tool.Version(ctx)
	if err != nil { // A wrapper need not answer. Terraform itself refuses the plan of another version.
		session.Streams.Log.Debugf("the plan will not name its version: %s", err)
	}
	at := session.Locate()
	origin := review.Origin{Tool: string(session.Tool.Tool), ToolVersion: version, State: at.Portable()}
	if len(at.Doubts.OfConfiguration()) > 0 {
		origin.Initialised = session.LocateInitialised().Portable()
	}
	return origin
}

// outOf returns the path of the -out of a plan that runs in workDir, or "".
func outOf(workDir string, command terraform.Command, env util.Env) string {
	if file, _ := command.WithEnvArgs(env).Value("out"); file != "" {
		return util.Resolve(workDir, file)
	}
	return ""
}

// WithoutNextSteps keeps Terraform from advising to apply a plan file that is about to be removed.
func WithoutNextSteps(env util.Env) util.Env { return env.Set("TF_IN_AUTOMATION", "1") }

// SecretsOf returns the secrets that a session's unit has come across.
func SecretsOf(session *unit.Session) review.Secrets {
	secrets := review.Secrets{}
	secrets.Add(session.Unit.Secrets()...)
	return secrets
}
