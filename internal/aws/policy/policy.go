// Package policy writes the controller's least-privilege IAM policy. Start with Document.
package policy

import (
	"encoding/json"
	"slices"
	"strings"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

type statement struct {
	Sid       string
	Effect    string
	Action    []string
	Resource  []string
	Condition condition `json:",omitempty"`
}

// condition maps an operator to keys and their allowed values.
type condition map[string]map[string][]string

const (
	requestTag  = "aws:RequestTag/" + v1.TagCluster
	resourceTag = "aws:ResourceTag/" + v1.TagCluster
)

// Document returns the policy as indented JSON. Its errors are of type *FieldError.
//
// It is scoped by the tag with the cluster's name, the one ownership tag that is known
// before the cluster exists. The controller checks the other two itself.
func Document(s Scope) ([]byte, error) {
	s = s.withDefaults()
	if err := s.validate(); err != nil {
		return nil, err
	}
	return marshal(slices.Concat(s.discovery(), s.launching(), s.maintenance(), s.readingProfiles(), s.profiles(), s.interruptions()))
}

// ReadOnlyDocument is Document for whoever only plans, previews and explains. It allows no change.
func ReadOnlyDocument(s Scope) ([]byte, error) {
	s = s.withDefaults()
	if err := s.validate(); err != nil {
		return nil, err
	}
	return marshal(slices.Concat(s.discovery(), s.readingProfiles()))
}

func marshal(statements []statement) ([]byte, error) {
	return json.MarshalIndent(struct {
		Version   string
		Statement []statement
	}{"2012-10-17", statements}, "", "  ")
}

func allow(sid, actions string, resources []string, when condition) statement {
	return statement{Sid: sid, Effect: "Allow", Action: strings.Fields(actions), Resource: resources, Condition: when}
}

func equals(key string, values ...string) condition {
	return condition{"StringEquals": {key: values}}
}

func (s Scope) discovery() []statement {
	parameters := []string{s.arn("ssm", s.Region, "", "parameter/aws/service/*")}
	for _, name := range s.SSMParameters {
		parameters = append(parameters, s.nameToARN(name, "ssm", s.Region, "parameter/"))
	}
	return []statement{
		allow("DescribeEC2", `
			ec2:DescribeCapacityReservations ec2:DescribeImages ec2:DescribeInstanceTypeOfferings
			ec2:DescribeInstanceTypes ec2:DescribeInstances ec2:DescribeLaunchTemplateVersions
			ec2:DescribeLaunchTemplates ec2:DescribePlacementGroups ec2:DescribeSecurityGroups
			ec2:DescribeSpotPriceHistory ec2:DescribeSubnets`,
			[]string{"*"}, equals("aws:RequestedRegion", s.Region)),
		allow("DescribeCluster", "eks:DescribeCluster", []string{s.arn("eks", s.Region, s.Account, "cluster/"+s.Cluster)}, nil),
		allow("ReadImageParameters", "ssm:GetParameter", parameters, nil),
		allow("ReadPrices", "pricing:GetProducts", []string{"*"}, nil),
	}
}

// launching allows a launch only if it uses an owned template and tags its instances as owned.
func (s Scope) launching() []statement {
	const launch = "ec2:CreateFleet ec2:RunInstances"
	// Images, subnets and reservations may be shared from another account.
	inputs := append(s.ec2ARNs("", "image", "snapshot"), s.ec2ARNs("*", "capacity-reservation", "placement-group", "security-group", "subnet")...)
	inputs = append(inputs, s.ec2ARNs(s.Account, "key-pair", "network-interface", "spot-instances-request", "volume")...)
	var roles []string
	for _, role := range s.NodeRoles {
		roles = append(roles, s.nameToARN(role, "iam", "", "role/"))
	}
	services := []string{"ec2.amazonaws.com"}
	if s.Partition == "aws-cn" {
		services = append(services, "ec2.amazonaws.com.cn")
	}
	return []statement{
		allow("LaunchWith", launch, inputs, nil),
		allow("LaunchFromOwnedTemplates", launch, s.ec2ARNs(s.Account, "launch-template"), equals(resourceTag, s.Cluster)),
		allow("LaunchOwned", launch, s.ec2ARNs(s.Account, "fleet", "instance"), equals(requestTag, s.Cluster)),
		allow("CreateOwnedTemplates", "ec2:CreateLaunchTemplate", s.ec2ARNs(s.Account, "launch-template"), equals(requestTag, s.Cluster)),
		allow("TagOnCreation", "ec2:CreateTags", []string{s.arn("ec2", s.Region, s.Account, "*")}, condition{"StringEquals": {
			requestTag: {s.Cluster}, "ec2:CreateAction": {"CreateFleet", "CreateLaunchTemplate", "RunInstances"},
		}}),
		allow("PassNodeRoles", "iam:PassRole", roles, equals("iam:PassedToService", services...)),
		allow("CreateSpotRole", "iam:CreateServiceLinkedRole", []string{s.arn("iam", "", s.Account, "role/aws-service-role/spot.amazonaws.com/*")},
			equals("iam:AWSServiceName", "spot.amazonaws.com")),
	}
}

func (s Scope) maintenance() []statement {
	return []statement{
		allow("RetagOwned", "ec2:CreateTags ec2:DeleteTags", s.ec2ARNs(s.Account, "instance", "network-interface", "volume"), condition{
			"StringEquals":         {resourceTag: {s.Cluster}},
			"StringEqualsIfExists": {requestTag: {s.Cluster}},
		}),
		allow("RemoveOwned", "ec2:DeleteLaunchTemplate ec2:TerminateInstances", s.ec2ARNs(s.Account, "instance", "launch-template"), equals(resourceTag, s.Cluster)),
	}
}

func (s Scope) profileARNs() []string {
	return []string{s.arn("iam", "", s.Account, "instance-profile/*")}
}

func (s Scope) readingProfiles() []statement {
	return []statement{allow("ReadProfiles", "iam:GetInstanceProfile iam:ListInstanceProfiles", s.profileARNs(), nil)}
}

func (s Scope) profiles() []statement {
	profiles := s.profileARNs()
	return []statement{
		allow("CreateOwnedProfiles", "iam:CreateInstanceProfile", profiles, equals(requestTag, s.Cluster)),
		allow("TagOwnedProfiles", "iam:TagInstanceProfile", profiles, condition{"StringEquals": {requestTag: {s.Cluster}, resourceTag: {s.Cluster}}}),
		allow("ChangeOwnedProfiles", "iam:AddRoleToInstanceProfile iam:DeleteInstanceProfile iam:RemoveRoleFromInstanceProfile", profiles, equals(resourceTag, s.Cluster)),
	}
}

func (s Scope) interruptions() []statement {
	if s.Queue == "" {
		return nil
	}
	queue := s.nameToARN(s.Queue, "sqs", s.Region, "")
	return []statement{allow("ReadInterruptions", "sqs:DeleteMessage sqs:GetQueueUrl sqs:ReceiveMessage", []string{queue}, nil)}
}

func (s Scope) arn(service, region, account, resource string) string {
	return strings.Join([]string{"arn", s.Partition, service, region, account, resource}, ":")
}

// nameToARN makes the ARN of a name in the account, unless it is an ARN already.
func (s Scope) nameToARN(name, service, region, kind string) string {
	if strings.HasPrefix(name, "arn:") {
		return name
	}
	return s.arn(service, region, s.Account, kind+strings.TrimPrefix(name, "/"))
}

func (s Scope) ec2ARNs(account string, kinds ...string) []string {
	arns := make([]string, len(kinds))
	for i, kind := range kinds {
		arns[i] = s.arn("ec2", s.Region, account, kind+"/*")
	}
	return arns
}
