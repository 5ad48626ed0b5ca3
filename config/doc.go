// Package config turns Terragrunt's files into evaluated configuration.
//
// Evaluation is on demand. A question such as Evaluation.Edges evaluates the attributes that answer it, and the
// locals, includes and outputs that those refer to. The package starts no process and opens no socket: it reads
// files through config/disk, and reaches all else through Host and Upstream.
package config
