package awssim

import (
	"cmp"
	"context"
	"crypto/md5"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

const (
	// SQS's limits on the messages and seconds of one ReceiveMessage, and its default retention.
	maxReceived = 10
	maxWait     = 20
	retention   = 4 * 24 * time.Hour
	// defaultVisibilityTimeout is that of a new SQS queue.
	defaultVisibilityTimeout = 30 * time.Second
	// queueDepth bounds a queue that nobody reads.
	queueDepth = 20_000
)

type message struct {
	id, body          string
	sentAt, visibleAt time.Time
	receives          int
}

func (m *message) handle() string { return fmt.Sprintf("%s/%d", m.id, m.receives) }

type sqsInput struct {
	QueueName, MessageBody, ReceiptHandle string
	QueueURL                              string
	MaxNumberOfMessages, WaitTimeSeconds  int
	VisibilityTimeout                     *int
}

// SendMessage puts any text on the queue.
func (c *Cloud) SendMessage(body string) {
	defer c.lock()()
	c.enqueue(body)
}

// Messages returns the bodies that are on the queue and have not been deleted.
func (c *Cloud) Messages() []string {
	defer c.lockAndAdvance()()
	return each(c.queue, func(m *message) string { return m.body })
}

func (c *Cloud) enqueue(body string) *message {
	m := &message{id: c.newID("message"), body: body, sentAt: c.now}
	overflow := max(0, len(c.queue)+1-queueDepth)
	c.queue = append(c.queue[overflow:], m)
	if c.cfg.Behavior.DuplicateEvents {
		duplicate := &message{id: c.newID("message"), body: body, sentAt: c.now}
		c.queue = slices.Insert(c.queue, c.random.IntN(len(c.queue)), duplicate)
	}
	c.wakeReceivers()
	return m
}

func (c *Cloud) wakeReceivers() {
	close(c.arrival)
	c.arrival = make(chan struct{})
}

// awaitMessages is the long poll. It waits in real time, as the client does.
func (c *Cloud) awaitMessages(ctx context.Context, r *request) {
	var in sqsInput
	if r.decode(&in) != nil || in.WaitTimeSeconds > maxWait || path.Base(in.QueueURL) != Queue {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(in.WaitTimeSeconds)*time.Second)
	defer cancel()
	for ctx.Err() == nil {
		unlock := c.lockAndAdvance()
		arrival := c.arrival
		ready := c.cfg.Behavior.ShortPolls || slices.ContainsFunc(c.queue, func(m *message) bool { return !m.visibleAt.After(c.now) })
		unlock()
		if ready {
			return
		}
		select {
		case <-arrival:
		case <-ctx.Done():
		}
	}
}

func (c *Cloud) serveSQS(r *request) (object, *apiError) {
	var in sqsInput
	if err := r.decode(&in); err != nil {
		return nil, err
	}
	name := cmp.Or(in.QueueName, path.Base(in.QueueURL))
	if name != Queue {
		return nil, fail("QueueDoesNotExist", "The specified queue does not exist.")
	}
	if err := c.authorize(r, access{resource: c.arn("sqs", name)}); err != nil {
		return nil, err
	}
	switch r.operation {
	case "GetQueueUrl":
		return object{"QueueUrl": "http://" + r.host + "/" + c.account + "/" + name}, nil
	case "SendMessage":
		return object{"MessageId": c.enqueue(in.MessageBody).id, "MD5OfMessageBody": checksum(in.MessageBody)}, nil
	case "ReceiveMessage":
		return c.receive(&in)
	case "DeleteMessage":
		c.deleteMessage(in.ReceiptHandle)
		return object{}, nil
	}
	return nil, unknownAction(r)
}

func (c *Cloud) receive(in *sqsInput) (object, *apiError) {
	if in.MaxNumberOfMessages > maxReceived || in.WaitTimeSeconds > maxWait {
		return nil, fail("InvalidParameterValue", "A receive returns at most %d messages and waits at most %d seconds.", maxReceived, maxWait)
	}
	hidden := defaultVisibilityTimeout
	if in.VisibilityTimeout != nil {
		hidden = time.Duration(*in.VisibilityTimeout) * time.Second
	}
	c.queue = slices.DeleteFunc(c.queue, func(m *message) bool { return c.now.Sub(m.sentAt) > retention })
	var received []object
	for _, m := range c.queue {
		if len(received) < max(1, in.MaxNumberOfMessages) && !m.visibleAt.After(c.now) {
			m.receives++
			m.visibleAt = c.now.Add(hidden)
			received = append(received, object{"MessageId": m.id, "ReceiptHandle": m.handle(), "Body": m.body, "MD5OfBody": checksum(m.body)})
		}
	}
	if len(received) == 0 {
		return object{}, nil
	}
	c.after(hidden, c.wakeReceivers)
	return object{"Messages": received}, nil
}

// deleteMessage succeeds without deleting if the handle is not the message's newest.
func (c *Cloud) deleteMessage(handle string) {
	c.queue = slices.DeleteFunc(c.queue, func(m *message) bool { return strings.HasPrefix(handle, m.id) && m.handle() == handle })
}

func checksum(body string) string { return fmt.Sprintf("%x", md5.Sum([]byte(body))) }
