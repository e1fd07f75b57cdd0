Parameters:
  Vpc: {Type: String}
  Stock: {Type: String, Description: A group that OpenTofu declares.}
  Stage: {Type: String, Default: live}
Conditions:
  Live: !Equals [!Ref Stage, live]
Resources:
  Reports:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupName: reports
      GroupDescription: !Sub "Reports of ${AWS::StackName}"
      VpcId: !Ref Vpc
      SecurityGroupIngress:
        - IpProtocol: tcp
          FromPort: 8443
          ToPort: 8443
          CidrIp: !If [Live, 172.24.0.0/16, 172.25.0.0/16]
  ReportsReadStock:
    Type: AWS::EC2::SecurityGroupIngress
    Properties:
      GroupId: !Ref Stock
      IpProtocol: tcp
      FromPort: 3307
      ToPort: 3307
      SourceSecurityGroupId: !GetAtt Reports.GroupId
  Workers:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateName: report-workers
      LaunchTemplateData:
        SecurityGroupIds: [!Ref Reports]
Outputs:
  Group:
    Value: !Ref Reports
    Export: {Name: reports-group}
