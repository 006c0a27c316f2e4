# A labgrid environment of two boards, for test_rack.py. Each boots an image that waits for jobs.
# Any of labgrid's console and power drivers will do.
targets:
  left:
    resources:
      RawSerialPort:
        port: /dev/ttyUSB0
        speed: 115200
    drivers:
      SerialDriver: {}
      ExternalPowerDriver:
        cmd_on: ipmitool -I lanplus -H left-bmc -U admin -E chassis power on
        cmd_off: ipmitool -I lanplus -H left-bmc -U admin -E chassis power off
  right:
    resources:
      RawSerialPort:
        port: /dev/ttyUSB1
        speed: 115200
    drivers:
      SerialDriver: {}
      ExternalPowerDriver:
        cmd_on: ipmitool -I lanplus -H right-bmc -U admin -E chassis power on
        cmd_off: ipmitool -I lanplus -H right-bmc -U admin -E chassis power off
