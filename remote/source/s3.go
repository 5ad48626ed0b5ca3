package source

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/zclconf/go-cty/cty"

	"tg/remote/internal/store"
	"tg/util"
	"tg/util/web"
)

// awsHost matches [BUCKET.]s3[-REGION|.REGION].amazonaws.com.
var awsHost = util.LazyRegexp(`^(?:(.+)\.)?s3(?:\.dualstack)?(?:[.-]([a-z0-9-]+))?\.amazonaws\.com(?:\.cn)?$`)

// An s3Place is where a URL points. endpoint is "" for AWS itself.
type s3Place struct{ endpoint, region, bucket, key string }

func parseS3(u *url.URL, env util.Env) (s3Place, error) {
	p := s3Place{endpoint: s3Endpoint(env), key: strings.TrimPrefix(u.Path, "/")}
	if match := awsHost().FindStringSubmatch(u.Host); match != nil {
		p.bucket, p.region = match[1], match[2]
	} else if u.Scheme == "s3" {
		p.bucket, p.region = u.Host, cmp.Or(u.Query().Get("region"), env.Get("AWS_REGION"), env.Get("AWS_DEFAULT_REGION"))
	} else {
		p.endpoint = u.Scheme + "://" + u.Host
	}
	if p.bucket == "" {
		p.bucket, p.key, _ = strings.Cut(p.key, "/")
	}
	if p.bucket == "" {
		return p, errors.New("it names no bucket; write s3::https://s3-REGION.amazonaws.com/BUCKET/KEY")
	}
	p.region = cmp.Or(p.region, u.Query().Get("region"), "us-east-1")
	return p, nil
}

func s3Endpoint(env util.Env) string {
	return cmp.Or(env.Get("AWS_ENDPOINT_URL_S3"), env.Get("AWS_ENDPOINT_URL"))
}

type s3Bucket struct {
	ctx           context.Context
	client        *s3.Client
	name, version string
}

func (s *Store) newS3Getter(ctx context.Context, u *url.URL, env util.Env) (bucketGetter, error) {
	place, err := parseS3(u, env)
	if err != nil {
		return bucketGetter{}, err
	}
	settings, httpClient, err := s.aws.Config(ctx, awsSettings(u.Query(), place.region, env))
	if err != nil {
		return bucketGetter{}, withoutUnsure(err)
	}
	client := s3.NewFromConfig(settings, func(o *s3.Options) {
		o.HTTPClient = web.Limited(httpClient, s.limits.bytes)
		o.Retryer = aws.NopRetryer{} // The whole download is retried.
		o.DisableLogOutputChecksumValidationSkipped = true
		if place.endpoint != "" {
			o.BaseEndpoint, o.UsePathStyle = &place.endpoint, true
		}
	})
	return bucketGetter{
		bucket: s3Bucket{ctx: ctx, client: client, name: place.bucket, version: u.Query().Get("version")},
		key:    place.key, maxFiles: s.limits.files,
	}, nil
}

// awsSettings puts the URL's credentials before the unit's.
func awsSettings(query url.Values, region string, env util.Env) store.Settings {
	settings := store.Settings{Env: env}
	settings.Config = map[string]cty.Value{"region": cty.StringVal(region)}
	keys := map[string]string{"access_key": "aws_access_key_id", "secret_key": "aws_access_key_secret", "token": "aws_access_token"}
	if query.Get("aws_profile") != "" {
		keys = map[string]string{"profile": "aws_profile"}
	}
	for key, parameter := range keys {
		settings.Config[key] = cty.StringVal(query.Get(parameter))
	}
	return settings
}

func (b s3Bucket) list(prefix string, visit func(key string) error) error {
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(b.ctx)
		if err != nil {
			return s3Error(err)
		}
		for _, object := range page.Contents {
			if err := visit(aws.ToString(object.Key)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b s3Bucket) open(key string) (io.ReadCloser, error) {
	input := &s3.GetObjectInput{Bucket: &b.name, Key: &key}
	if b.version != "" {
		input.VersionId = &b.version
	}
	object, err := b.client.GetObject(b.ctx, input)
	if err != nil {
		return nil, s3Error(err)
	}
	return object.Body, nil
}

func s3Error(err error) error {
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok && web.IsTransientStatus(response.HTTPStatusCode()) {
		return web.Transient(err)
	}
	return err
}
