package awssim

import "strings"

const maxParameters = 10

func (c *Cloud) serveSSM(r *request) (object, *apiError) {
	var in struct {
		Name  string
		Names []string
	}
	if err := r.decode(&in); err != nil {
		return nil, err
	}
	switch r.operation {
	case "GetParameter":
		p, err := c.parameter(r, in.Name)
		return object{"Parameter": p}, err
	case "GetParameters":
		return c.parameters(r, in.Names)
	}
	return nil, unknownAction(r)
}

func (c *Cloud) parameter(r *request, name string) (object, *apiError) {
	name = strings.TrimPrefix(name, c.arn("ssm", "parameter"))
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
	return object{"Name": name, "ARN": arn, "Type": "String", "Value": value}, nil
}

func (c *Cloud) parameters(r *request, names []string) (object, *apiError) {
	if len(names) == 0 || len(names) > maxParameters {
		return nil, fail("ValidationException", "Names must have 1 to %d members.", maxParameters)
	}
	found, invalid := []object{}, []string{}
	for _, name := range names {
		switch p, err := c.parameter(r, name); {
		case err == nil:
			found = append(found, p)
		case err.code == "ParameterNotFound":
			invalid = append(invalid, name)
		default:
			return nil, err
		}
	}
	return object{"Parameters": found, "InvalidParameters": invalid}, nil
}
