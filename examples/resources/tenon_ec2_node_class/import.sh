terraform import tenon_ec2_node_class.web web
