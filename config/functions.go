package config

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"tg/config/funcs"
)

// A binder makes one of Terragrunt's functions for the place that calls it.
type binder func(exprScope) function.Function

// binderFor is a switch and not a map, because the functions evaluate files, which call functions.
func binderFor(name string) binder {
	switch name {
	case "find_in_parent_folders":
		return textFunction(0, 2, exprScope.findInParentFolders)
	case "get_terragrunt_dir":
		return constant(func(s exprScope) string { return s.dir })
	case "get_original_terragrunt_dir":
		return constant(func(s exprScope) string { return s.unit.Dir })
	case "get_parent_terragrunt_dir":
		return includeFunction(func(_ exprScope, dir string) string { return filepath.ToSlash(dir) })
	case "path_relative_to_include":
		return includeFunction(exprScope.pathToUnit)
	case "path_relative_from_include":
		return includeFunction(exprScope.pathFromUnit)
	case "get_repo_root", "get_path_from_repo_root", "get_path_to_repo_root":
		return repoFunction(name)
	case "module_name", "terragrunt_module_name":
		return textFunction(0, 0, exprScope.moduleName)
	case "get_env":
		return textFunction(1, 2, exprScope.getEnv)
	case "get_terraform_command":
		return constant(func(s exprScope) string { return s.command() })
	case "get_terraform_cli_args":
		return valueFunction(0, 0, exprScope.cliArgs)
	case "get_terragrunt_source_cli_flag":
		return constant(func(s exprScope) string { return s.world.Source })
	case "read_terragrunt_config":
		return exprScope.readConfigFunction
	case "read_tfvars_file":
		return textFunction(1, 1, exprScope.readTFVars)
	case "mark_as_read":
		return textFunction(1, 1, exprScope.markAsRead)
	case "mark_glob_as_read":
		return valueFunction(1, 2, exprScope.markGlobAsRead)
	case "run_cmd":
		return hostFunction(1, -1, exprScope.runCmd)
	case "get_working_dir":
		return hostFunction(0, 0, func(s exprScope, _ []string) (string, error) { return s.world.Host.WorkingDir(s.ctx, s.Evaluation) })
	case "sops_decrypt_file":
		return valueFunction(1, 1, exprScope.decrypt)
	case "get_aws_account_id":
		return identityFunction(func(id Identity) string { return id.Account })
	case "get_aws_caller_identity_arn":
		return identityFunction(func(id Identity) string { return id.ARN })
	case "get_aws_caller_identity_user_id":
		return identityFunction(func(id Identity) string { return id.UserID })
	case "get_aws_account_alias":
		return hostFunction(0, 0, func(s exprScope, _ []string) (string, error) { return s.world.Host.AccountAlias(s.ctx) })
	}
	return nil
}

// boundFunctionNames lists the functions that depend on where they are called.
func boundFunctionNames() []string {
	return slices.Concat(funcs.FileNames(), []string{
		"find_in_parent_folders", "get_terragrunt_dir", "get_original_terragrunt_dir", "get_parent_terragrunt_dir",
		"path_relative_to_include", "path_relative_from_include", "get_repo_root", "get_path_from_repo_root",
		"get_path_to_repo_root", "get_env", "get_terraform_command", "get_terraform_cli_args",
		"get_terragrunt_source_cli_flag", "read_terragrunt_config", "read_tfvars_file", "mark_as_read",
		"mark_glob_as_read", "run_cmd", "get_working_dir", "sops_decrypt_file", "get_aws_account_id",
		"get_aws_caller_identity_arn", "get_aws_caller_identity_user_id", "get_aws_account_alias",
		"module_name", "terragrunt_module_name",
	})
}

// functions binds the named functions to this site. The library has the rest.
func (s exprScope) functions(names []string) map[string]function.Function {
	if len(names) == 0 {
		return nil
	}
	bound := map[string]function.Function{}
	for _, name := range names {
		if _, pure := s.loader.library.Functions[name]; pure {
			continue
		}
		if bind := binderFor(name); bind != nil {
			bound[name] = bind(s)
			continue
		}
		if s.fileFuncs == nil { // Terraform's file functions start from the file's own folder.
			s.fileFuncs = funcs.Files(s.fileBase(), s.loader.library.Functions, func(path string) { s.noteFile(path, ReadAsData) })
		}
		if file, ok := s.fileFuncs[name]; ok {
			bound[name] = file
		}
	}
	return bound
}

func (f *fileScope) fileBase() string { return filepath.Dir(f.file()) }

// valueFunction takes from least to most strings. A negative most is no limit.
func valueFunction(least, most int, call func(exprScope, []string) (cty.Value, error)) binder {
	return func(s exprScope) function.Function {
		return function.New(&function.Spec{
			VarParam: &function.Parameter{Name: "argument", Type: cty.String},
			Type:     function.StaticReturnType(cty.DynamicPseudoType),
			Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
				if len(args) < least {
					return cty.NilVal, fmt.Errorf("it needs at least %d argument(s)", least)
				}
				if most >= 0 && len(args) > most {
					return cty.NilVal, fmt.Errorf("it takes at most %d argument(s)", most)
				}
				texts := make([]string, len(args))
				for i, arg := range args {
					texts[i] = arg.AsString()
				}
				return call(s, texts)
			},
		})
	}
}

func textFunction(least, most int, call func(exprScope, []string) (string, error)) binder {
	return valueFunction(least, most, func(s exprScope, args []string) (cty.Value, error) {
		text, err := call(s, args)
		return cty.StringVal(text), err
	})
}

func constant(get func(exprScope) string) binder {
	return textFunction(0, 0, func(s exprScope, _ []string) (string, error) { return get(s), nil })
}

// hostFunction is unknown where there is no Host.
func hostFunction(least, most int, call func(exprScope, []string) (string, error)) binder {
	return valueFunction(least, most, func(s exprScope, args []string) (cty.Value, error) {
		if s.world.Host == nil {
			return cty.UnknownVal(cty.String), nil
		}
		text, err := call(s, args)
		return cty.StringVal(text), err
	})
}
