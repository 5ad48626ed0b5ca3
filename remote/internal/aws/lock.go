package aws

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"tg/remote/internal/store"
)

func (s *states) Lock(ctx context.Context, workspace string) (store.Unlock, error) {
	object := s.settings.Object(workspace)
	info := store.NewLockInfo(s.bucket + "/" + object)
	var inFile, inTable bool
	unlock := func(ctx context.Context) (err error) {
		if inFile {
			_, err = s.s3.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &s.bucket, Key: new(object + ".tflock")})
		}
		if inTable {
			err = errors.Join(err, s.table.remove(ctx, info.Path))
		}
		return err
	}
	inFile = s.settings.Flag("use_lockfile")
	if inFile {
		if err := s.lockFile(ctx, object+".tflock", info); err != nil {
			return nil, err
		}
	}
	if s.table.name != "" {
		if err := s.table.lock(ctx, info); err != nil {
			return nil, errors.Join(err, unlock(context.WithoutCancel(ctx)))
		}
		inTable = true
	}
	return unlock, nil
}

func (s *states) lockFile(ctx context.Context, object string, info store.LockInfo) error {
	err := s.putNew(ctx, object, store.ContentOf(info.JSON()))
	if !errors.Is(err, store.ErrExists) {
		return err
	}
	return info.HoldsObject(func() (io.ReadCloser, error) { return s.get(ctx, object) })
}

// A lockTable is a DynamoDB table of Terraform's locks and digests.
type lockTable struct {
	client *dynamodb.Client
	name   string
}

// item builds a DynamoDB item from alternating attribute names and string values.
func item(pairs ...string) map[string]types.AttributeValue {
	attributes := map[string]types.AttributeValue{}
	for i := 0; i < len(pairs); i += 2 {
		attributes[pairs[i]] = &types.AttributeValueMemberS{Value: pairs[i+1]}
	}
	return attributes
}

func (t lockTable) lock(ctx context.Context, info store.LockInfo) error {
	_, err := t.client.PutItem(ctx, &dynamodb.PutItemInput{
		TableName: &t.name, Item: item("LockID", info.Path, "Info", string(info.JSON())),
		ConditionExpression: new("attribute_not_exists(LockID)"),
	})
	if code(err) == "ConditionalCheckFailedException" {
		stored, _ := t.get(ctx, info.Path, "Info") // The state is locked even if the holder's details cannot be read.
		return info.Holds([]byte(stored))
	}
	if err != nil {
		return fmt.Errorf("locking %s in the table %s: %w", info.Path, t.name, err)
	}
	return nil
}

// get returns "" if there is no such item.
func (t lockTable) get(ctx context.Context, id, attribute string) (string, error) {
	answer, err := t.client.GetItem(ctx, &dynamodb.GetItemInput{TableName: &t.name, Key: item("LockID", id), ConsistentRead: new(true)})
	if err != nil {
		return "", err
	}
	if text, ok := answer.Item[attribute].(*types.AttributeValueMemberS); ok {
		return text.Value, nil
	}
	return "", nil
}

func (t lockTable) putDigest(ctx context.Context, id, digest string) error {
	_, err := t.client.PutItem(ctx, &dynamodb.PutItemInput{TableName: &t.name, Item: item("LockID", id, "Digest", digest)})
	return err
}

func (t lockTable) remove(ctx context.Context, id string) error {
	_, err := t.client.DeleteItem(ctx, &dynamodb.DeleteItemInput{TableName: &t.name, Key: item("LockID", id)})
	return err
}
