package awssim

import "strings"

func (c *Cloud) serveSSM(r *request) (object, *apiError) {
	if r.operation != "GetParameter" {
		return nil, unknownAction(r)
	}
	var in struct{ Name string }
	if err := r.decode(&in); err != nil {
		return nil, err
	}
	name := strings.TrimPrefix(in.Name, c.arn("ssm", "parameter"))
	account := c.account
	if strings.HasPrefix(name, "/aws/service/") {
		account = ""
	}
	arn := "arn:aws:ssm:" + Region + ":" + account + ":parameter/" + strings.TrimPrefix(name, "/")
	if err := c.authorize(r, access{resource: arn}); err != nil {
		return nil, err
	}
	value, ok := c.params[name]
	if !ok {
		return nil, fail("ParameterNotFound", "")
	}
	return object{"Parameter": object{"Name": name, "ARN": arn, "Type": "String", "Value": value}}, nil
}
