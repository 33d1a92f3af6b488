package service

func (s *Service) addCampaigns() {}
