package rules

func (t table) addTensorRules() {}
