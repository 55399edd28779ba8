package events

import (
	"context"
	"errors"
	"fmt"
	"strings"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

const (
	// maxMessages and longPollSeconds are the most that SQS allows.
	maxMessages     = 10
	longPollSeconds = 20
	// visibilitySeconds is short, so that a warning that could not be acted on returns well within its two minutes.
	visibilitySeconds = 10
)

// ErrNoQueue means that SQS does not know the queue.
var ErrNoQueue = errors.New("the queue does not exist")

// Queue is an SQS queue of events.
type Queue struct {
	sqs *sqs.Client
	url string
}

// Message is delivered again until it is deleted.
type Message struct {
	Body    string
	receipt *string
}

// Open returns the queue with this name or URL.
func Open(ctx context.Context, client *sqs.Client, nameOrURL string) (*Queue, error) {
	if strings.Contains(nameOrURL, "://") {
		return &Queue{sqs: client, url: nameOrURL}, nil
	}
	out, err := client.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: &nameOrURL})
	if err != nil {
		return nil, queueError("find the queue", err)
	}
	return &Queue{sqs: client, url: awssdk.ToString(out.QueueUrl)}, nil
}

// Receive returns the next messages, or none if a long poll ends without any.
func (q *Queue) Receive(ctx context.Context) ([]Message, error) {
	out, err := q.sqs.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl: &q.url, MaxNumberOfMessages: maxMessages, WaitTimeSeconds: longPollSeconds, VisibilityTimeout: visibilitySeconds,
	})
	if err != nil {
		return nil, queueError("receive messages", err)
	}
	messages := make([]Message, len(out.Messages))
	for i, m := range out.Messages {
		messages[i] = Message{Body: awssdk.ToString(m.Body), receipt: m.ReceiptHandle}
	}
	return messages, nil
}

// Delete removes a message for good.
func (q *Queue) Delete(ctx context.Context, m Message) error {
	if _, err := q.sqs.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: &q.url, ReceiptHandle: m.receipt}); err != nil {
		return queueError("delete a message", err)
	}
	return nil
}

func queueError(doing string, err error) error {
	if _, missing := errors.AsType[*sqstypes.QueueDoesNotExist](err); missing {
		return ErrNoQueue
	}
	return fmt.Errorf("%s: %w", doing, err)
}
