package aws

import (
	"context"
	"fmt"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"tg/remote/internal/store"
	"tg/util"
)

// An Identity is the answer of STS GetCallerIdentity.
type Identity struct{ Account, ARN, UserID string }

// CallerIdentity returns the account and the user that the credentials in env belong to.
func (a *Accounts) CallerIdentity(ctx context.Context, env util.Env) (Identity, error) {
	s, err := a.open(ctx, store.Settings{Env: env})
	if err != nil {
		return Identity{}, err
	}
	return s.caller(ctx)
}

func (s session) caller(ctx context.Context) (Identity, error) {
	return s.accounts.callers.Do(s.identity+sdk.ToString(s.endpoint("sts")), func() (Identity, error) {
		answer, err := s.sts().GetCallerIdentity(ctx, nil)
		if err != nil {
			return Identity{}, fmt.Errorf("asking AWS whose the credentials are: %w", err)
		}
		return Identity{sdk.ToString(answer.Account), sdk.ToString(answer.Arn), sdk.ToString(answer.UserId)}, nil
	})
}

// AccountAlias returns the account's alias, or "". An account has at most one.
func (a *Accounts) AccountAlias(ctx context.Context, env util.Env) (string, error) {
	s, err := a.open(ctx, store.Settings{Env: env})
	if err != nil {
		return "", err
	}
	return a.aliases.Do(s.identity+sdk.ToString(s.endpoint("iam")), func() (string, error) {
		answer, err := iam.NewFromConfig(s.config, func(o *iam.Options) {
			o.BaseEndpoint = s.endpoint("iam")
			o.EndpointOptions.UseFIPSEndpoint, o.EndpointOptions.UseDualStackEndpoint = s.variant("iam")
		}).ListAccountAliases(ctx, nil)
		if err != nil {
			return "", fmt.Errorf("asking AWS for the account's alias: %w", err)
		}
		if len(answer.AccountAliases) == 0 {
			return "", nil
		}
		return answer.AccountAliases[0], nil
	})
}
